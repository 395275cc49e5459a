/**
 * A number between 0 and 1 that has this Beta prior.
 *
 * On the logit scale, a posterior that lies against zero ends in a wall, where chains diverge. With
 * a scale of about its mean, both of its tails are gentle. The power flattens a prior that piles up
 * at zero.
 */
real fraction(real unbounded, data real scale, data vector prior) {
  return pow(-expm1(-scale * log1p_exp(unbounded)), inv(fmin(prior[1], 1)));
}

/** The log density of `unbounded`, up to a constant. */
real fraction_density(real unbounded, data real scale, data vector prior) {
  real log_rest = -scale * log1p_exp(unbounded);
  real log_root = log1m_exp(log_rest);
  real log_complement = prior[1] < 1 ? log1m_exp(log_root / prior[1]) : log_rest;
  return (fmax(prior[1], 1) - 1) * log_root + (prior[2] - 1) * log_complement + log_rest
         + log_inv_logit(unbounded);
}
