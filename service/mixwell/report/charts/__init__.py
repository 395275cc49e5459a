"""Each module turns one kind of result into figures."""
