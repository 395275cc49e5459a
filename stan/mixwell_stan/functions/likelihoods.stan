/** The Poisson log likelihood, up to a constant. Each count is the total of so many like rows. */
real poisson_fit(data vector counts, data vector like_rows, vector log_mean) {
  return dot_product(counts, log_mean) - dot_product(like_rows, exp(log_mean));
}

/**
 * The negative binomial log likelihood, up to a constant, given log(mean / dispersion).
 *
 * Its gamma functions depend only on how often each count occurs, so they stay out of the rows.
 */
real negative_binomial_fit(data vector counts, data vector like_rows, vector log_odds,
                           real dispersion, data vector distinct, data vector occurrences,
                           data vector ones) {
  // With a plain 1, stanc would call log1p_exp, which is not vectorised.
  vector[rows(counts)] log_total = log(ones + exp(log_odds));
  return dot_product(counts, log_odds) - dot_product(counts, log_total)
         - dispersion * dot_product(like_rows, log_total)
         + dot_product(occurrences, lgamma(distinct + dispersion) - lgamma(dispersion));
}

/** The worth of the events that a `change` in the link brought, given the link with it. */
real events_gained(vector log_mean, vector change, data vector value) {
  return dot_product(value, exp(log_mean) .* (1 - exp(-change)));
}
