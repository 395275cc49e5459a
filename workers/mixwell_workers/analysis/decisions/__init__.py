"""Scenarios, allocations and comparisons, from any fitted model."""
