"""Every choice that a request leaves open, made from the data."""
