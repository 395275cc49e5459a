/**
 * A number between 0 and 1. With a scale of 1 this is the inverse logit.
 *
 * On the logit scale, a posterior that lies against zero ends in a wall, where chains diverge. With
 * a scale of about its mean, both of its tails are gentle.
 */
real fraction(real unbounded, data real scale) {
  return -expm1(-scale * log1p_exp(unbounded));
}

/** The log density of `unbounded`, up to a constant, where its fraction has this Beta prior. */
real fraction_density(real unbounded, data real scale, data vector prior) {
  real log_rest = -scale * log1p_exp(unbounded);
  return (prior[1] - 1) * log1m_exp(log_rest) + prior[2] * log_rest + log_inv_logit(unbounded);
}
