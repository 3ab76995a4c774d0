"""Measurements of speed and quality. docs/performance.md has their results."""
