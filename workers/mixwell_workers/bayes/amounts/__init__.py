"""The Bayesian model of amounts, such as revenue: `amounts.stan` and what it is given."""
