"""The page, its API, and who may reach them."""
