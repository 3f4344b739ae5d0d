"""Type-ahead: the concepts for what has been typed so far. `query` reads it, and `rank` scores them."""
