"""The commands of the library, and what all commands share."""
