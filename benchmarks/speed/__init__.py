"""This project beside its peers, in records per CPU-second."""
