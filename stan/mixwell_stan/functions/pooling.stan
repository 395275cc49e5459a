/**
 * Values with a normal prior, of which the data say roughly `estimate` with `precision`, written
 * as `deviate` standard deviations from their roughly known posterior mean.
 *
 * The posterior of `deviate` is then close to a standard normal whether a group has no events or
 * thousands. A poor estimate slows the sampler but does not change the model.
 */
vector pooled(vector deviate, data vector estimate, vector precision, vector prior_mean,
              real prior_sd) {
  vector[rows(deviate)] posterior_variance = inv(precision + inv_square(prior_sd));
  return prior_mean + posterior_variance .* precision .* (estimate - prior_mean)
         + sqrt(posterior_variance) .* deviate;
}

/** The prior's log density at values from `pooled`, plus the log Jacobian of that function. */
real pooled_density(vector values, vector precision, vector prior_mean, real prior_sd) {
  return -0.5 * (dot_self(values - prior_mean) / square(prior_sd)
                 + sum(log(1 + precision * square(prior_sd))));
}

/**
 * How much wider than in the pilot fit the posterior of the groups' common mean is, given the sd
 * between them. Scaling by this removes the funnel that a few groups would make.
 */
real widening(real between_sd, real pilot_sd, real within_variance) {
  return sqrt((within_variance + square(between_sd)) / (within_variance + square(pilot_sd)));
}

/** Weighted means [group, column]. The weights of each group's rows add up to 1. */
matrix group_means(matrix values, vector weight, array[] int group, int groups) {
  matrix[groups, cols(values)] means = rep_matrix(0, groups, cols(values));
  for (k in 1 : cols(values)) {
    for (n in 1 : rows(values)) {
      means[group[n], k] += weight[n] * values[n, k];
    }
  }
  return means;
}

/** The sum of each group's rows, for rows that are sorted by group. */
vector group_sums(vector values, array[] int first_row, array[] int last_row) {
  vector[rows(values)] running = cumulative_sum(values);
  return running[last_row] - running[first_row] + values[first_row];
}
