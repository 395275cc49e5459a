"""Audits: data whose right answer is known, and the grades that refits earn."""
