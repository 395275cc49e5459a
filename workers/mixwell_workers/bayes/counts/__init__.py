"""The Bayesian model of counts, on a log link: `counts.stan` and what it is given."""
