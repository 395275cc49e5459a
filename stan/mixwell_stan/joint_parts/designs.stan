vector[L] lags = linspaced_vector(L, 0, L - 1);
vector[N] ones = ones_vector(N);
vector[merged] merged_ones = ones_vector(merged);

// A channel with one straight-line effect is just more columns of the design. The others are
// curved, and worked out row by row.
array[C] int first_column;
array[C] int curved_slot;
int K = varying;
int curved = 0;
for (c in 1 : C) {
  int is_curved = random_slopes || half_slot[c];
  first_column[c] = K + 1;
  K += is_curved ? 0 : L;
  curved += is_curved;
  curved_slot[c] = is_curved * curved;
}
// With patterns, those columns are multiplied once per pattern instead of once per row.
int row_by_row = patterns ? varying : K;
matrix[N, row_by_row] design;
matrix[patterns, L] pattern_design;
matrix[G, K] design_means;
// A curved channel has one line for each run of slots, which a band of weights multiplies.
int runs = run == 1 ? N : (slots - L) %/% run + 1;
array[runs] int run_end;
array[N] int place;
for (line in 1 : runs) {
  run_end[line] = run == 1 ? slot[line] : L - 1 + run * line;
}
for (n in 1 : N) {
  place[n] = (run - 1 - (slot[n] - L) % run) * runs + (slot[n] - L) %/% run + 1;
}
array[curved] matrix[runs, L + run - 1] exposure;
array[C] matrix[L, L] lag_covariance;
array[C] vector[L] lag_share;
array[C] matrix[tested_rows, L] as_run;
array[C] matrix[tested_rows, L] other_arm;
design[ : , 1 : varying] = as_columns(row_columns, N);
design_means[ : , 1 : varying] = group_means(design[ : , 1 : varying], row_weight, group, G);
for (c in 1 : C) {
  matrix[N, L] by_lag = lagged(timeline[c], slot, L);
  vector[L] means = (rep_row_vector(1.0 / N, N) * by_lag)';
  lag_covariance[c] = crossprod(by_lag) / N - means * means';
  lag_share[c] = (share_weight' * by_lag)';
  if (curved_slot[c]) {
    exposure[curved_slot[c]] = lagged(append_row(timeline[c], zeros_vector(run)), run_end,
                                      L + run - 1);
  } else {
    int last_column = first_column[c] + L - 1;
    design_means[ : , first_column[c] : last_column] = group_means(by_lag, row_weight, group, G);
    if (patterns) {
      pattern_design[pattern[c]] = by_lag;
    } else {
      design[ : , first_column[c] : last_column] = by_lag;
    }
  }
  as_run[c] = by_lag[tested_row];
  other_arm[c] = as_columns(other_exposure[c], tested_rows);
}
matrix[dates, dated] date_design = as_columns(date_columns, dates);
matrix[G, dated] date_means = group_means(date_design[date], row_weight, group, G);
matrix[G, fixed] group_design = as_columns(group_columns, G);
matrix[within, within] within_information = as_columns(within_columns, within);
int has_size = max(abs(log_size)) > 0;
