"""Measurements of speed and quality. docs/performance.md and docs/quality.md have the results."""

import logging

logging.getLogger("worker").setLevel(logging.ERROR)  # thousands of models would each give advice
