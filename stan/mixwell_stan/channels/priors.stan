array[size(log_half) - sum(has_frequency)] real half_deviation;
int alike = 0;
for (c in 1 : C) {
  target += fraction_density(unbounded_retention[c], retention_scale[c], retention_prior[c]);
  if (delay_slot[c]) {
    target += fraction_density(unbounded_delay[delay_slot[c]], delay_scale[c], delay_prior[c]);
  }
  if (slope_slot[c]) {
    target += -0.5 * square((log_slope[slope_slot[c]] - slope_prior[c, 1]) / slope_prior[c, 2]);
  }
  if (half_slot[c]) {
    real deviation = (log_half[half_slot[c]] - half_prior[c, 1]) / half_prior[c, 2];
    if (has_frequency[c]) {
      target += -0.5 * square(deviation);
    } else {
      alike += 1;
      half_deviation[alike] = deviation;
    }
  }
}
// Channels saturate alike, so those that pause tell about those that never do.
target += alike_density(half_deviation, half_correlation);
