"""Avro bytes to arrays, and back."""
