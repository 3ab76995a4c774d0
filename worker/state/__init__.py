"""A partition's saved state: the model store, its changelog, and the checkpoint."""
