"""Cells as people type them: from text to numbers, dates and labels."""
