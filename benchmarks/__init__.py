"""Measurements of speed and quality. docs/performance.md and docs/quality.md have the results."""
