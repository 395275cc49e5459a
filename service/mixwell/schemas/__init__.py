"""Requests and results, each defined once."""
