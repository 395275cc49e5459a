// target = baseline + sum over channels of coefficient * saturate(carried_over(exposure)) + noise
//
// docs/bayes.md states the model and its priors. The baseline and the noise have been integrated
// out, and each channel's effect is needed only in a few landmark rows. What is left of the
// likelihood is `response ~ normal(root * effects, noise)`. For counts whose levels move, the target
// is the working response of their filter, and with a log link it is the log of the amount.
//
// Sizes are sampled on scales that leave the posterior nearly independent. Where the data say
// little, that is the prior's own. Where they say much, it is how visible the effect is.
functions {
  #include functions/carryover.stan
  #include functions/fractions.stan
  #include functions/saturation.stan
  #include functions/priors.stan
  #include functions/sizes.stan
}
data {
  #include channels/data.stan

  // Exposure and frequency, in multiples of each channel's typical level.
  int<lower=0> landmarks;
  array[C + 1] int<lower=0, upper=landmarks> ends;
  array[L] vector[landmarks] lagged_exposure;
  array[L] vector[landmarks] lagged_frequency;
  array[C] int<lower=0, upper=C> frequency_slot;

  // The target, and lift tests in their standard errors.
  int<lower=0> N;
  int<lower=0> equations;
  array[landmarks] vector[equations] root_columns;
  vector[equations] response;
  real<lower=0> rest;
  int<lower=0> tests;
  array[landmarks] vector[tests] test_columns;
  vector[tests] lift;

  // Priors. A pooled channel's `size_prior` has its part of the total in place of the sd.
  vector[landmarks] share_weight;
  array[C] int<lower=0, upper=1> pooled;
  vector[2] total_prior;
  real<lower=0> total_slack;
  vector[4] multiplier_prior;
  vector[2] positive_multiplier_prior;
  array[2] vector[2] frequency_priors;

  // From the pilot fit. These steer the sampler and leave the posterior as it is.
  int<lower=1> widest;
  array[widest] vector[landmarks] visibility_columns;
  vector<lower=0>[C] knee;
  vector<lower=0>[C] leak;
}
transformed data {
  vector[L] lags = linspaced_vector(L, 0, L - 1);
  vector[landmarks] ones = ones_vector(landmarks);
  matrix[landmarks, L] exposure = as_columns(lagged_exposure, landmarks);
  matrix[landmarks, L] log_frequency = log(as_columns(lagged_frequency, landmarks) + 1e-30);
  matrix[equations, landmarks] root = as_columns(root_columns, equations);
  matrix[tests, landmarks] tested = as_columns(test_columns, tests);
  matrix[landmarks, widest] visibility = as_columns(visibility_columns, landmarks);
}
parameters {
  real log_total;
  real log_noise;
  array[C] real unbounded_size;
  #include channels/parameters.stan
  array[max(append_array({0}, frequency_slot))] real log_frequency_half;
  array[max(append_array({0}, frequency_slot))] real log_frequency_slope;
}
transformed parameters {
  array[C] real channel_size;
  #include channels/shapes.stan
  // Worked out here because the sizes need the same terms.
  real log_density = 0;
  {
    vector[landmarks] effects = rep_vector(0, landmarks);
    for (c in 1 : C) {
      int first = ends[c] + 1;
      int last = ends[c + 1];
      int count = last - ends[c];
      vector[L] weights = lag_weights(kernel[c], retention[c], relative_delay[c], lags);
      real weight_total = sum(weights);
      vector[L] weights_per_half = weights * inv(weight_total * half[c]);
      vector[count] term;
      if (frequency_slot[c]) {
        term = effective_reach(exposure[first : last], log_frequency[first : last],
                               log_frequency_half[frequency_slot[c]],
                               exp(log_frequency_slope[frequency_slot[c]]))
               * weights_per_half;
      } else {
        term = exposure[first : last] * weights_per_half;
      }
      term = saturate(saturation[c], term, slope_slot[c], slope[c], ones[first : last]);

      real share = dot_product(share_weight[first : last], term);
      real to_size = size_per_coefficient(prior_on[c], share, saturation[c], half[c], slope[c],
                                          weight_total);
      // The prior's scale, and the part of it that is sampled: about the data's standard error,
      // where that is the smaller.
      real prior_scale = size_prior[c, 2] * (pooled[c] ? exp(log_total) + total_slack : 1);
      real precision = dot_self(visibility[first : last, 1 : count] * term)
                       * square(prior_scale / to_size);
      real log_unit = -0.5 * log1p(precision);
      real relative = knee[c] * exp(log_unit) * ramp(unbounded_size[c], leak[c]);
      channel_size[c] = prior_scale * relative;
      log_density += log_unit + ramp_log_slope(unbounded_size[c], leak[c]);
      if (pooled[c]) {
        log_density += multiplier_density(relative, positive[c], multiplier_prior,
                                          positive_multiplier_prior);
        channel_size[c] -= (1 - positive[c]) * total_slack * size_prior[c, 2];
      } else {
        log_density += size_density(relative - size_prior[c, 1] / prior_scale, heavy_tails[c]);
      }
      effects[first : last] = term * (channel_size[c] / to_size);
    }

    log_density += -0.5 * rest * exp(-2 * log_noise) - (N - equations) * log_noise
                   + normal_id_glm_lpdf(response | root, 0, effects, exp(log_noise));
    if (tests) {
      log_density += -0.5 * dot_self(lift - tested * effects);
    }
  }
}
model {
  #include channels/priors.stan
  target += log_density;
  log_total ~ normal(total_prior[1], total_prior[2]);
  log_frequency_half ~ normal(frequency_priors[1, 1], frequency_priors[1, 2]);
  log_frequency_slope ~ normal(frequency_priors[2, 1], frequency_priors[2, 2]);
  // A factor on the whole of what the pilot fit learned.
  log_noise ~ normal(0, 0.5);
}
