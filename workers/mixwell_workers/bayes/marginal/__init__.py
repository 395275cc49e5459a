"""Fits whose baseline is integrated out: amounts, and counts whose levels move."""
