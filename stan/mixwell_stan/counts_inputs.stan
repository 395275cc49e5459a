// What counts.stan is given, and what it works out once before sampling.
data {
  // Observed rows. Groups take turns, which makes adding up their gradients much faster.
  int<lower=1> N;
  int<lower=1> G;
  array[N] int<lower=1, upper=G> group;
  array[N] int<lower=1, upper=N> by_group;
  array[G] int<lower=1, upper=N> group_start;
  array[G] int<lower=1, upper=N> group_end;
  vector[N] observed;
  vector[N] log_size;

  // Poisson or negative binomial, raised to the power `tempering`.
  int<lower=1, upper=2> likelihood;
  real<lower=0, upper=1> tempering;
  int<lower=0> distinct_counts;
  vector[distinct_counts] distinct;
  vector[distinct_counts] occurrences;

  // Baseline columns: those that vary by row, those that depend on the date alone, and those that
  // depend on the group alone.
  int<lower=0> varying;
  int<lower=0> dated;
  int<lower=0> fixed;
  int<lower=varying + dated + fixed, upper=varying + dated + fixed> P;
  int<lower=1> dates;
  array[N] int<lower=1, upper=dates> date;
  array[varying] vector[N] row_columns;
  array[dated] vector[dates] date_columns;
  array[fixed] vector[G] group_columns;

  // Channels, in multiples of their typical level. A slot of 0 means no such parameter.
  int<lower=0> C;
  int<lower=1> L;
  int<lower=1> slots;
  array[C] vector[slots] timeline;
  array[N] int<lower=L, upper=slots> slot;
  array[C] int<lower=0, upper=C> delay_slot;
  array[C] int<lower=0, upper=C> half_slot;
  array[C] int<lower=0, upper=C> slope_slot;
  int<lower=0, upper=1> random_slopes;
  // Neighbouring slots share most of their lags, so this many may be worked out together.
  int<lower=1> run;
  // Where rows repeat a few patterns of past exposure, which of those each row has.
  int<lower=0> patterns;
  array[C * (patterns > 0), N] int<lower=1, upper=patterns> pattern;

  // Lift tests: the rows of each, and their exposure had the channel been dark.
  int<lower=0> tests;
  int<lower=0> tested_rows;
  array[tests] int<lower=1, upper=C> test_channel;
  array[tests + 1] int<lower=0, upper=tested_rows> test_end;
  array[tested_rows] int<lower=1, upper=N> tested_row;
  array[L] vector[tested_rows] dark_exposure;
  vector[tested_rows] tested_value;
  vector[tests] lift;
  vector<lower=0>[tests] lift_error;

  // Priors. `prior_on` is as in `size_per_coefficient`.
  array[C] int<lower=1, upper=4> prior_on;
  array[C] vector[2] size_prior;
  array[C] int<lower=0, upper=1> heavy_tails;
  array[C] int<lower=0, upper=1> positive;
  vector[N] share_weight;
  array[C] vector[2] retention_prior;
  array[C] vector[2] delay_prior;
  array[C] vector[2] half_prior;
  real<lower=0, upper=1> half_correlation;
  vector[2] hill_slope_prior;
  int<lower=0, upper=1> prior_on_mean_level;
  vector[2] intercept_prior;
  vector[P] slope_prior_mean;
  matrix[P, P] slope_prior_root;
  int<lower=0, upper=1> pooled_groups;
  vector[3] group_sd_prior;
  vector[2] dispersion_prior;

  // From the rough fit. These steer the sampler and leave the posterior as it is.
  vector[N] row_weight;
  vector[G] level_estimate;
  vector<lower=0>[G] level_precision;
  real<lower=0> level_variance;
  real<lower=0> group_sd_estimate;
  vector[1 + P + C] linear_estimate;
  matrix[1 + P + C, 1 + P + C] linear_root;
  vector<lower=0, upper=1>[C] informed;
  vector<lower=0, upper=1>[C] retention_scale;
  vector<lower=0, upper=1>[C] delay_scale;
  array[C * random_slopes] vector[G] strength_estimate;
  array[C * random_slopes] vector[G] strength_precision;
}
transformed data {
  int delays = max(append_array({0}, delay_slot));
  vector[L] lags = linspaced_vector(L, 0, L - 1);
  vector[N] ones = ones_vector(N);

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
  matrix[tested_rows, L] lit;
  matrix[tested_rows, L] dark = as_columns(dark_exposure, tested_rows);
  design[ : , 1 : varying] = as_columns(row_columns, N);
  design_means[ : , 1 : varying] = group_means(design[ : , 1 : varying], row_weight, group, G);
  for (c in 1 : C) {
    matrix[N, L] own = lagged(timeline[c], slot, L);
    vector[L] means = (rep_row_vector(1.0 / N, N) * own)';
    lag_covariance[c] = crossprod(own) / N - means * means';
    lag_share[c] = (share_weight' * own)';
    if (curved_slot[c]) {
      exposure[curved_slot[c]] = lagged(append_row(timeline[c], zeros_vector(run)), run_end,
                                        L + run - 1);
    } else {
      int last_column = first_column[c] + L - 1;
      design_means[ : , first_column[c] : last_column] = group_means(own, row_weight, group, G);
      if (patterns) {
        pattern_design[pattern[c]] = own;
      } else {
        design[ : , first_column[c] : last_column] = own;
      }
    }
    for (t in 1 : tests) {
      if (test_channel[t] == c) {
        lit[test_end[t] + 1 : test_end[t + 1]] = own[tested_row[test_end[t] + 1 : test_end[t + 1]]];
      }
    }
  }
  matrix[dates, dated] date_design = as_columns(date_columns, dates);
  matrix[G, dated] date_means = group_means(date_design[date], row_weight, group, G);
  matrix[G, fixed] group_design = as_columns(group_columns, G);
  int has_size = max(abs(log_size)) > 0;
}
