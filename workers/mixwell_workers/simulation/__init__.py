"""Datasets whose truth is known."""
