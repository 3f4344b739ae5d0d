"""One reader for each format in which terminologies are published."""
