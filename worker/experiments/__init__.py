"""Built-in streams."""
