"""The published rules."""
