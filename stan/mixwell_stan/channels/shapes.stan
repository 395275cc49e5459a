// Each channel's shape. The delay is a part of the last lag.
array[C] real retention;
array[C] real relative_delay;
array[C] real half;
array[C] real slope;
for (c in 1 : C) {
  retention[c] = fraction(unbounded_retention[c], retention_scale[c], retention_prior[c]);
  relative_delay[c] = delay_slot[c]
                      ? fraction(unbounded_delay[delay_slot[c]], delay_scale[c], delay_prior[c]) : 0;
  half[c] = half_slot[c] ? exp(log_half[half_slot[c]]) : 1;
  slope[c] = slope_slot[c] ? exp(log_slope[slope_slot[c]]) : 1;
}
