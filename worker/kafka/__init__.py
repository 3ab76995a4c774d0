"""Clients, topics, the transactional loop and the restore of state."""
