"""The Bayesian family."""
