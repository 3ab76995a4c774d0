"""The default rules. docs/algorithm.md explains each, and why it departs from the paper."""
