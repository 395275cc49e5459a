array[size(log_half)] real half_deviation;
for (c in 1 : C) {
  target += fraction_density(unbounded_retention[c], retention_scale[c], retention_prior[c]);
  if (delay_slot[c]) {
    target += fraction_density(unbounded_delay[delay_slot[c]], delay_scale[c], delay_prior[c]);
  }
  if (half_slot[c]) {
    half_deviation[half_slot[c]] = (log_half[half_slot[c]] - half_prior[c, 1]) / half_prior[c, 2];
  }
}
// Channels saturate alike, so those that pause tell about those that never do.
target += alike_density(half_deviation, half_correlation);
log_slope ~ normal(hill_slope_prior[1], hill_slope_prior[2]);
