"""One partition's work and its saved state. Knows nothing of Kafka."""
