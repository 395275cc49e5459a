"""What can be fitted, and every choice that a request leaves open, made from the data."""
