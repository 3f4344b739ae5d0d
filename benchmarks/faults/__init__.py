"""The fault suite: each fault strikes real workers under load, and then every id is checked."""
