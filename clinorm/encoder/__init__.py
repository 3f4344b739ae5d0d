"""The optional second opinion of a pretrained network."""
