"""What a coder is shown and may decide, apart from HTTP."""
