"""What a stream would have given with given settings, without touching production."""
