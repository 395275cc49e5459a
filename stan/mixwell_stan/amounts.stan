// target = baseline + sum over channels of coefficient * saturate(carryover(exposure)) + noise
//
// docs/bayes.md states the model and its priors. The baseline and the noise have been integrated
// out, and each channel's effect is needed only in a few landmark rows. What is left of the
// likelihood is `response ~ normal(root * effects, noise)`.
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
  // Channels, in multiples of their typical level. A slot of 0 means no such parameter.
  int<lower=0> C;
  int<lower=1> L;
  int<lower=0> landmarks;
  array[C + 1] int<lower=0, upper=landmarks> ends;
  array[L] vector[landmarks] lagged_exposure;
  array[C] int<lower=0, upper=C> delay_slot;
  array[C] int<lower=0, upper=C> half_slot;
  array[C] int<lower=0, upper=C> slope_slot;

  // The target, and lift tests in their standard errors.
  int<lower=0> N;
  int<lower=0> equations;
  array[landmarks] vector[equations] root_columns;
  vector[equations] response;
  real<lower=0> rest;
  int<lower=0> tests;
  array[landmarks] vector[tests] test_columns;
  vector[tests] lift;

  // Priors. `prior_on` is as in `size_per_coefficient`.
  array[C] int<lower=1, upper=4> prior_on;
  vector[landmarks] share_weight;
  array[C] int<lower=0, upper=1> pooled;
  // For a pooled channel, its part of the total is in place of the sd.
  array[C] vector[2] size_prior;
  array[C] int<lower=0, upper=1> heavy_tails;
  array[C] int<lower=0, upper=1> positive;
  vector[2] total_prior;
  real<lower=0> total_slack;
  vector[4] multiplier_prior;
  vector[2] positive_multiplier_prior;
  array[C] vector[2] retention_prior;
  array[C] vector[2] delay_prior;
  array[C] vector[2] half_prior;
  real<lower=0, upper=1> half_correlation;
  vector[2] hill_slope_prior;

  // From the pilot fit. These steer the sampler and leave the posterior as it is.
  int<lower=1> widest;
  array[widest] vector[landmarks] visibility_columns;
  vector<lower=0>[C] softness;
  vector<lower=0>[C] leak;
  vector<lower=0, upper=1>[C] retention_scale;
  vector<lower=0, upper=1>[C] delay_scale;
}
transformed data {
  int delays = max(append_array({0}, delay_slot));
  vector[L] lags = linspaced_vector(L, 0, L - 1);
  vector[landmarks] ones = ones_vector(landmarks);
  matrix[landmarks, L] exposure = as_columns(lagged_exposure, landmarks);
  matrix[equations, landmarks] root = as_columns(root_columns, equations);
  matrix[tests, landmarks] tested = as_columns(test_columns, tests);
  matrix[landmarks, widest] visibility = as_columns(visibility_columns, landmarks);
}
parameters {
  real log_total;
  real log_noise;
  array[C] real unbounded_size;
  array[C] real unbounded_retention;
  array[delays] real unbounded_delay;
  array[max(append_array({0}, half_slot))] real log_half;
  array[max(append_array({0}, slope_slot))] real log_slope;
}
transformed parameters {
  array[C] real channel_size;
  array[C] real retention;
  array[delays] real relative_delay;
  // Worked out here because the sizes need the same terms.
  real log_density = 0;
  {
    vector[landmarks] effects = rep_vector(0, landmarks);
    for (c in 1 : C) {
      int first = ends[c] + 1;
      int last = ends[c + 1];
      int count = last - ends[c];
      real half = half_slot[c] ? exp(log_half[half_slot[c]]) : 1;
      real slope = slope_slot[c] ? exp(log_slope[slope_slot[c]]) : 1;
      vector[L] weights;
      retention[c] = fraction(unbounded_retention[c], retention_scale[c]);
      log_density += fraction_density(unbounded_retention[c], retention_scale[c],
                                      retention_prior[c]);
      if (delay_slot[c]) {
        real unbounded = unbounded_delay[delay_slot[c]];
        relative_delay[delay_slot[c]] = fraction(unbounded, delay_scale[c]);
        log_density += fraction_density(unbounded, delay_scale[c], delay_prior[c]);
        weights = delayed_weights(retention[c], (L - 1) * relative_delay[delay_slot[c]], lags);
      } else {
        weights = geometric_weights(retention[c], lags);
      }
      real weight_total = sum(weights);
      vector[count] term = exposure[first : last] * (weights * inv(weight_total * half));
      term = saturate(term, half_slot[c], slope_slot[c], slope, ones[first : last]);

      real per_coefficient = size_per_coefficient(prior_on[c],
                                                  dot_product(share_weight[first : last], term),
                                                  half_slot[c], half, slope, weight_total);
      // The prior's scale, and the part of it that is sampled: about the data's standard error,
      // where that is the smaller.
      real prior_scale = size_prior[c, 2] * (pooled[c] ? exp(log_total) + total_slack : 1);
      real precision = dot_self(visibility[first : last, 1 : count] * term)
                       * square(prior_scale / per_coefficient);
      real log_unit = -0.5 * log1p(precision);
      real relative = softness[c] * exp(log_unit) * ramp(unbounded_size[c], leak[c]);
      real own_size = prior_scale * relative;
      log_density += log_unit + ramp_log_slope(unbounded_size[c], leak[c]);
      if (pooled[c]) {
        log_density += multiplier_density(relative, positive[c], multiplier_prior,
                                          positive_multiplier_prior);
        own_size -= (1 - positive[c]) * total_slack * size_prior[c, 2];
      } else {
        log_density += size_density(relative - size_prior[c, 1] / prior_scale, heavy_tails[c]);
      }
      channel_size[c] = own_size;
      effects[first : last] = term * (own_size / per_coefficient);
    }

    real squares = rest;
    if (equations) {
      squares += dot_self(response - root * effects);
    }
    log_density += -0.5 * squares * exp(-2 * log_noise) - N * log_noise;
    if (tests) {
      log_density += -0.5 * dot_self(lift - tested * effects);
    }
  }
}
model {
  array[size(log_half)] real half_deviation;
  target += log_density;
  for (c in 1 : C) {
    if (half_slot[c]) {
      half_deviation[half_slot[c]] = (log_half[half_slot[c]] - half_prior[c, 1]) / half_prior[c, 2];
    }
  }
  target += alike_density(half_deviation, half_correlation);
  log_slope ~ normal(hill_slope_prior[1], hill_slope_prior[2]);
  log_total ~ normal(total_prior[1], total_prior[2]);
  // A factor on the whole of what the pilot fit learned.
  log_noise ~ normal(0, 0.5);
}
