/** The factor from a channel's coefficient to its size, which is what its prior is about. */
real size_per_coefficient(int prior_on, real share, int saturation, real half, real slope,
                          real weight_total) {
  int TYPICAL_LEVEL = 1;
  int SHARE = 2;
  int PEAK = 4;
  if (prior_on == TYPICAL_LEVEL) {
    return saturated_at_typical(saturation, half, slope);
  } else if (prior_on == SHARE) {
    return share;
  } else if (prior_on == PEAK) {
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
