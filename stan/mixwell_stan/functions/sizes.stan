/**
 * The factor from a channel's coefficient to what its size prior is about: its effect at the
 * typical level (1), its share of the target (2), the coefficient itself (3), or that at the peak
 * of raw lag weights (4).
 */
real size_per_coefficient(int prior_on, real share, int is_hill, real half, real slope,
                          real weight_total) {
  if (prior_on == 1 && is_hill) {
    return inv(1 + pow(half, slope));
  } else if (prior_on == 2) {
    return share;
  } else if (prior_on == 4) {
    return inv(weight_total);
  }
  return 1;
}

/**
 * The log density, up to a constant, of a channel's ROI over that of all channels. It has Johnson's
 * SU distribution (shift, scale, skew and spread) or, if it must be positive, a lognormal one.
 */
real multiplier_density(real value, int positive, data vector su, data vector lognormal) {
  if (positive) {
    return -0.5 * square((log(value) - lognormal[1]) / lognormal[2]) - log(value);
  }
  real relative = (value - su[1]) / su[2];
  return -0.5 * (square((asinh(relative) - su[3]) / su[4]) + log1p(square(relative)));
}

/** A ramp with a soft knee at zero. Its slope is `leak` far below that, and 1 + `leak` above. */
real ramp(real unbounded, data real leak) {
  return leak * unbounded + log1p_exp(unbounded);
}

real ramp_log_slope(real unbounded, data real leak) {
  return log(leak + inv_logit(unbounded));
}
