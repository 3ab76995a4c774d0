"""Faults under load, and then the check that none of them changed the committed output."""
