"""The wire contract: typed events, and the JSON Schemas and AsyncAPI file made from them."""
