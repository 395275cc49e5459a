// log(mean) = offset + group intercept + baseline * slopes
//             + sum over channels of coefficient * saturate(carryover(exposure))
//
// docs/bayes.md states the model and its priors. What is sampled is a change of variables that
// leaves the posterior nearly independent:
//   - a group's `level`, its mean on the link scale, instead of its intercept;
//   - a channel's `strength`, how much its term varies, instead of its coefficient;
//   - `whitened`, which a rough fit maps to the mean level, the slopes and the strengths;
//   - retentions and delays on a scale that suits those that lie close to zero.
//
// For speed, every vector must stay whole on the autodiff tape (`stanc --O1 --debug-mem-patterns`),
// so none is indexed one element at a time inside a loop. Rows meet a scalar only through
// rep_vector or `ones`, because Stan adds up a scalar's gradient one row at a time.
functions {
  #include functions/carryover.stan
  #include functions/fractions.stan
  #include functions/saturation.stan
  #include functions/pooling.stan
  #include functions/likelihoods.stan
  #include functions/priors.stan
  #include functions/sizes.stan
}
#include counts_inputs.stan
parameters {
  vector[1 + P + C] whitened;
  array[C] real unbounded_retention;
  array[delays] real unbounded_delay;
  array[max(append_array({0}, half_slot))] real<lower=0> half;
  array[max(append_array({0}, slope_slot))] real<lower=0> hill_slope;
  array[pooled_groups] real<lower=0> group_sd;
  array[C * random_slopes] real<lower=0> strength_sd;
  array[likelihood == 2] real<lower=0> dispersion;
  vector[G] level_deviate;
  array[C * random_slopes] vector[G] strength_deviate;
}
transformed parameters {
  array[C] real retention;
  array[delays] real relative_delay;
  real intercept;
  vector[P] slopes;
  vector[G] group_intercept;
  array[C] real coefficient;
  array[C * random_slopes] real coefficient_sd;
  array[C * random_slopes] vector[G] group_coefficient;
  // Worked out here because the quantities above need the same row-by-row terms.
  real log_density = 0;
  {
    vector[1 + P + C] linear = linear_estimate + linear_root * whitened;
    vector[K] design_slopes = rep_vector(0, K);
    vector[curved ? N : 0] curved_sum = rep_vector(0, curved ? N : 0);
    vector[tested_rows] test_change = rep_vector(0, tested_rows);
    slopes = linear[2 : P + 1];
    design_slopes[1 : varying] = slopes[1 : varying];

    for (c in 1 : C) {
      real own_half = half_slot[c] ? half[half_slot[c]] : 1;
      real own_slope = slope_slot[c] ? hill_slope[slope_slot[c]] : 1;
      vector[L] raw_weights;
      retention[c] = fraction(unbounded_retention[c], retention_scale[c]);
      log_density += fraction_density(unbounded_retention[c], retention_scale[c],
                                      retention_prior[c]);
      if (delay_slot[c]) {
        real unbounded = unbounded_delay[delay_slot[c]];
        relative_delay[delay_slot[c]] = fraction(unbounded, delay_scale[c]);
        log_density += fraction_density(unbounded, delay_scale[c], delay_prior[c]);
        raw_weights = delayed_weights(retention[c], (L - 1) * relative_delay[delay_slot[c]], lags);
      } else {
        raw_weights = geometric_weights(retention[c], lags);
      }
      vector[L] weights = raw_weights * inv(sum(raw_weights));

      vector[curved_slot[c] ? N : 0] term;
      vector[L] scaled_weights = weights * inv(own_half);
      real term_variance;
      real term_share;
      if (curved_slot[c]) {
        if (run == 1) {
          term = exposure[curved_slot[c]] * scaled_weights;
        } else {
          matrix[L + run - 1, run] band = rep_matrix(0, L + run - 1, run);
          for (back in 1 : run) {
            band[back : back + L - 1, back] = scaled_weights;
          }
          matrix[runs, run] by_run = exposure[curved_slot[c]] * band;
          term = to_vector(by_run)[place];
        }
        term = saturate(term, half_slot[c], slope_slot[c], own_slope, ones);
        term_variance = dot_self(term) / N - square(sum(term) / N);
        term_share = dot_product(share_weight, term);
      } else {
        term_variance = dot_product(weights, lag_covariance[c] * weights);
        term_share = dot_product(lag_share[c], weights);
      }

      // The prior is on coefficient * leverage. Where the data say little, that is sampled.
      real leverage = size_per_coefficient(prior_on[c], term_share, half_slot[c], own_half,
                                           own_slope, sum(raw_weights));
      real unit = pow(term_variance + 1e-8, informed[c] / 2) * pow(leverage, 1 - informed[c]);
      real strength = sum(linear[1 + P + c : 1 + P + c]);
      real softness = norm2(linear_root[1 + P + c]);
      if (random_slopes) {
        real wider = widening(strength_sd[c], 0, G * square(softness));
        strength += (wider - 1) * (strength - linear_estimate[1 + P + c]);
        log_density += log(wider);
      }
      if (positive[c]) {
        log_density += log_inv_logit(strength / softness);
        strength = softness * log1p_exp(strength / softness);
      }
      coefficient[c] = strength / unit;
      log_density += log(leverage / unit)
                     + size_density((coefficient[c] * leverage - size_prior[c, 1])
                                    / size_prior[c, 2], heavy_tails[c]);

      if (random_slopes) {
        vector[G] centre = rep_vector(strength, G);
        vector[G] own = pooled(strength_deviate[c], strength_estimate[c], strength_precision[c],
                               centre, strength_sd[c]);
        group_coefficient[c] = own * inv(unit);
        coefficient_sd[c] = strength_sd[c] / unit;
        log_density += pooled_density(own, strength_precision[c], centre, strength_sd[c])
                       + size_density(2 * coefficient_sd[c] * leverage / size_prior[c, 2],
                                      heavy_tails[c])
                       + log(leverage / unit);
        curved_sum = curved_sum + term .* group_coefficient[c][group];
      } else if (curved_slot[c]) {
        vector[N] each = rep_vector(coefficient[c], N);
        curved_sum = curved_sum + term .* each;
      } else {
        design_slopes[first_column[c] : first_column[c] + L - 1] = weights * coefficient[c];
      }

      for (t in 1 : tests) {
        if (test_channel[t] == c) {
          int from = test_end[t] + 1;
          int to = test_end[t + 1];
          vector[to - from + 1] change = lit[from : to] * scaled_weights;
          vector[to - from + 1] without = dark[from : to] * scaled_weights;
          change = saturate(change, half_slot[c], slope_slot[c], own_slope,
                            ones[1 : to - from + 1]);
          without = saturate(without, half_slot[c], slope_slot[c], own_slope,
                            ones[1 : to - from + 1]);
          change = change - without;
          if (random_slopes) {
            test_change[from : to] = change .* group_coefficient[c][group[tested_row[from : to]]];
          } else {
            test_change[from : to] = change * coefficient[c];
          }
        }
      }
    }

    // What the columns and channels add to each group's level.
    vector[dated] date_slopes = slopes[varying + 1 : varying + dated];
    vector[G] from_rows = design_means * design_slopes + date_means * date_slopes;
    if (curved && G == 1) {
      from_rows = from_rows + dot_product(curved_sum, row_weight);
    } else if (curved) {
      vector[N] weighted = (curved_sum .* row_weight)[by_group];
      from_rows = from_rows + group_sums(weighted, group_start, group_end);
    }
    vector[G] from_groups = group_design * slopes[P - fixed + 1 : P];
    real level_sd = pooled_groups ? group_sd[1] : intercept_prior[2];
    real level_wider = widening(level_sd, group_sd_estimate, level_variance);
    real mean_level = linear_estimate[1] + level_wider * (sum(linear[1 : 1]) - linear_estimate[1]);
    log_density += log(level_wider);
    intercept = mean_level - (sum(from_rows) + sum(from_groups)) / G;
    log_density += normal_lpdf(prior_on_mean_level ? mean_level : intercept | intercept_prior[1],
                               intercept_prior[2]);

    vector[G] expected_level = intercept + from_rows + from_groups;
    vector[G] level = pooled(level_deviate, level_estimate, level_precision, expected_level, level_sd);
    log_density += pooled_density(level, level_precision, expected_level, level_sd);
    group_intercept = level - from_rows - from_groups;

    real shift = likelihood == 2 ? log(dispersion[1]) : 0;
    vector[G] group_part = level - from_rows - shift;
    vector[N] link = design * design_slopes[1 : row_by_row] + group_part[group];
    if (patterns) {
      for (c in 1 : C) {
        if (!curved_slot[c]) {
          int first = first_column[c];
          vector[patterns] pattern_part = pattern_design * design_slopes[first : first + L - 1];
          link = link + pattern_part[pattern[c]];
        }
      }
    }
    if (dated) {
      vector[dates] date_part = date_design * date_slopes;
      link = link + date_part[date];
    }
    if (curved) {
      link = link + curved_sum;
    }
    if (has_size) {
      link = link + log_size;
    }

    if (likelihood == 1) {
      log_density += tempering * poisson_fit(observed, link);
    } else {
      log_density += tempering * negative_binomial_fit(observed, link, dispersion[1], distinct,
                                                       occurrences, ones);
    }

    for (t in 1 : tests) {
      int from = test_end[t] + 1;
      int to = test_end[t + 1];
      vector[to - from + 1] gained = test_change[from : to];
      gained = exp(link[tested_row[from : to]] + shift) .* (1 - exp(-gained));
      log_density += normal_lpdf(lift[t] | dot_product(tested_value[from : to], gained),
                                 lift_error[t]);
    }
    log_density += -0.5 * dot_self(slope_prior_root * (slopes - slope_prior_mean));
  }
}
model {
  array[size(half)] real half_deviation;
  target += log_density;
  for (c in 1 : C) {
    if (half_slot[c]) {
      int own = half_slot[c];
      half_deviation[own] = (log(half[own]) - half_prior[c, 1]) / half_prior[c, 2];
    }
  }
  // Channels saturate alike, so those that pause tell about those that never do.
  target += alike_density(half_deviation, half_correlation) - sum(log(half));
  hill_slope ~ lognormal(hill_slope_prior[1], hill_slope_prior[2]);
  group_sd ~ student_t(group_sd_prior[1], group_sd_prior[2], group_sd_prior[3]);
  dispersion ~ lognormal(dispersion_prior[1], dispersion_prior[2]);
}
