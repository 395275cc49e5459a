// What the channels add to the link.
vector[curved ? N : 0] curved_media = rep_vector(0, curved ? N : 0);
// In each tested row, what the channels add over the test's other arm.
vector[tested_rows] test_change = rep_vector(0, tested_rows);
design_slopes[1 : varying] = slopes[1 : varying];

for (c in 1 : C) {
  vector[L] raw_weights = lag_weights(kernel[c], retention[c], relative_delay[c], lags);
  vector[L] weights = raw_weights * inv(sum(raw_weights));
  vector[L] weights_per_half = weights * inv(half[c]);
  vector[curved_slot[c] ? N : 0] term;
  real term_variance;
  real term_share;
  if (curved_slot[c]) {
    term = carried_over(exposure[curved_slot[c]], weights_per_half, run, place);
    term = saturate(saturation[c], term, slope_slot[c], slope[c], ones);
    term_variance = dot_self(term) / N - square(sum(term) / N);
    term_share = dot_product(share_weight, term);
  } else {
    term_variance = dot_product(weights, lag_covariance[c] * weights);
    term_share = dot_product(lag_share[c], weights);
  }

  // The prior is on the channel's size. Where the data say little, that is its strength.
  real to_size = size_per_coefficient(prior_on[c], term_share, saturation[c], half[c], slope[c],
                                      sum(raw_weights));
  real to_strength = pow(term_variance + 1e-8, informed[c] / 2) * pow(to_size, 1 - informed[c]);
  real strength = sum(linear[1 + P + c : 1 + P + c]);
  real standard_error = norm2(linear_root[1 + P + c]);
  if (random_slopes) {
    real wider = widening(strength_sd[c], 0, G * square(standard_error));
    strength += (wider - 1) * (strength - linear_estimate[1 + P + c]);
    log_density += log(wider);
  }
  if (positive[c]) {
    log_density += ramp_log_slope(strength / standard_error, 0);
    strength = standard_error * ramp(strength / standard_error, 0);
  }
  coefficient[c] = strength / to_strength;
  log_density += log(to_size / to_strength)
                 + size_density((coefficient[c] * to_size - size_prior[c, 1]) / size_prior[c, 2],
                                heavy_tails[c]);

  if (random_slopes) {
    vector[G] centre = rep_vector(strength, G);
    vector[G] strengths = pooled(strength_deviate[c], strength_estimate[c], strength_precision[c],
                                 centre, strength_sd[c]);
    group_coefficient[c] = strengths * inv(to_strength);
    coefficient_sd[c] = strength_sd[c] / to_strength;
    log_density += pooled_density(strengths, strength_precision[c], centre, strength_sd[c])
                   + size_density(2 * coefficient_sd[c] * to_size / size_prior[c, 2], heavy_tails[c])
                   + log(to_size / to_strength);
    curved_media = curved_media + term .* group_coefficient[c][group];
  } else if (curved_slot[c]) {
    vector[N] each = rep_vector(coefficient[c], N);
    curved_media = curved_media + term .* each;
  } else {
    design_slopes[first_column[c] : first_column[c] + L - 1] = weights * coefficient[c];
  }

  if (is_tested[c]) {
    vector[tested_rows] change = as_run[c] * weights_per_half;
    vector[tested_rows] other = other_arm[c] * weights_per_half;
    change = saturate(saturation[c], change, slope_slot[c], slope[c], ones_vector(tested_rows));
    other = saturate(saturation[c], other, slope_slot[c], slope[c], ones_vector(tested_rows));
    change = change - other;
    if (random_slopes) {
      test_change = test_change + change .* group_coefficient[c][group[tested_row]];
    } else {
      test_change = test_change + change * coefficient[c];
    }
  }
}
