"""E-Stream. Knows nothing of Kafka, Avro or files."""
