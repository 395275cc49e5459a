// counts ~ Poisson or negative binomial, with one intercept for each group:
//
//   log(mean / size) = intercept[group] + controls + calendar + media
//   media = sum over channels of coefficient * saturate(carried_over(exposure))
//
// docs/bayes.md states the model and its priors. What is sampled is a change of variables that
// leaves the posterior nearly independent:
//   - a group's `level`, its mean on the link scale, instead of its intercept;
//   - a channel's `strength`, how much its term varies, instead of its coefficient;
//   - `whitened`, which the pilot fit maps to the mean level, the slopes and the strengths.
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
data {
  #include channels/data.stan
  #include joint_parts/data.stan
}
transformed data {
  #include joint_parts/designs.stan
}
parameters {
  vector[1 + P + C] whitened;
  #include channels/parameters.stan
  array[pooled_groups] real<lower=0> group_sd;
  array[C * random_slopes] real<lower=0> strength_sd;
  array[overdispersed] real<lower=0> dispersion;
  vector[G] level_deviate;
  array[C * random_slopes] vector[G] strength_deviate;
}
transformed parameters {
  #include channels/shapes.stan
  real intercept;
  vector[P] slopes;
  vector[G] group_intercept;
  array[C] real coefficient;
  array[C * random_slopes] real coefficient_sd;
  array[C * random_slopes] vector[G] group_coefficient;
  // Worked out here because the quantities above need the same row-by-row terms.
  real log_density = 0;
  real surrogate_fit = 0;
  // A straight channel is slopes on its lags, after the controls'.
  vector[K] design_slopes = rep_vector(0, K);
  {
    vector[1 + P + C] linear = linear_estimate + linear_root * whitened;
    slopes = linear[2 : P + 1];
    vector[dated] date_slopes = slopes[varying + 1 : varying + dated];
    #include joint_parts/media.stan
    #include joint_parts/intercepts.stan

    if (uses_surrogate) {
      #include joint_parts/surrogate.stan
      log_density += surrogate_fit;
    } else if (learns) {
      #include joint_parts/rows.stan
      log_density += rows_fit;
      for (t in 1 : tests) {
        int from = test_end[t] + 1;
        int to = test_end[t + 1];
        real gained = events_gained(link[tested_row[from : to]] + shift, test_change[from : to],
                                    tested_value[from : to]);
        log_density += normal_lpdf(lift[t] | gained, lift_error[t]);
      }
    }
    log_density += -0.5 * dot_self(slope_prior_root * (slopes - slope_prior_mean));
  }
}
model {
  #include channels/priors.stan
  target += log_density;
  group_sd ~ student_t(group_sd_prior[1], group_sd_prior[2], group_sd_prior[3]);
  dispersion ~ lognormal(dispersion_prior[1], dispersion_prior[2]);
}
generated quantities {
  // The importance weight that turns the surrogate's draws into the model's.
  real log_weight = 0;
  if (uses_surrogate) {
    vector[G] group_level = group_intercept + group_design * slopes[P - fixed + 1 : P];
    vector[dated] date_slopes = slopes[varying + 1 : varying + dated];
    vector[0] curved_media;
    #include joint_parts/rows.stan
    log_weight = rows_fit - surrogate_fit;
  }
}
