"""ICD's lists as WHO and the ministries publish them."""
