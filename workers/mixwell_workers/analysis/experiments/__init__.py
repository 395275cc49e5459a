"""Lift tests that could be run: their precision, their worth, and their order."""
