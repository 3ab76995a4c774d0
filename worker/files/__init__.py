"""The one reader of users' files."""
