"""Penalised regression of a target on a moving baseline and saturating channels.

The Bayesian family samples this model of amounts, and the forest's smooth stage is this model.
"""
