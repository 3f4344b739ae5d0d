"""The review desk: results come from Kafka into SQLite, coders decide in a web page, answers go back."""
