"""Links the concepts of a specialised and a general dictionary by their definitions."""
