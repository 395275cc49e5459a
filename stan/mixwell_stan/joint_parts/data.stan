// Observed rows. Groups take turns, which makes adding up their gradients much faster.
int<lower=1> N;
int<lower=1> G;
array[N] int<lower=1, upper=G> group;
array[N] int<lower=1, upper=N> by_group;
array[G] int<lower=1, upper=N> group_start;
array[G] int<lower=1, upper=N> group_end;
vector[N] observed;
vector[N] log_size;

// Negative binomial or Poisson. Without `learns`, the counts are ignored.
int<lower=0, upper=1> overdispersed;
int<lower=0, upper=1> learns;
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

// Exposure, in multiples of each channel's typical level.
int<lower=1> slots;
array[C] vector[slots] timeline;
array[N] int<lower=L, upper=slots> slot;
int<lower=0, upper=1> random_slopes;
// Neighbouring slots share most of their lags, so this many may be worked out together.
int<lower=1> run;
// Where rows repeat a few patterns of past exposure, which of those each row has.
int<lower=0> patterns;
array[C * (patterns > 0), N] int<lower=1, upper=patterns> pattern;

// Lift tests: the rows of each, and their exposure in its other arm.
int<lower=0> tests;
int<lower=0> tested_rows;
array[C] int<lower=0, upper=1> is_tested;
array[tests + 1] int<lower=0, upper=tested_rows> test_end;
array[tested_rows] int<lower=1, upper=N> tested_row;
array[C, L] vector[tested_rows] other_exposure;
vector[tested_rows] tested_value;
vector[tests] lift;
vector<lower=0>[tests] lift_error;

// The surrogate likelihood: merged rows, of which the first are the groups, and a quadratic in slopes.
int<lower=0, upper=1> uses_surrogate;
int<lower=0> merged;
vector[merged] merged_counts;
vector[merged] merged_rows;
vector[merged] merged_offset;
int<lower=0> within;
real within_constant;
vector[within] within_score;
array[within] vector[within] within_columns;

// Priors.
vector[N] share_weight;
int<lower=0, upper=1> prior_on_mean_level;
vector[2] intercept_prior;
vector[P] slope_prior_mean;
matrix[P, P] slope_prior_root;
int<lower=0, upper=1> pooled_groups;
vector[3] group_sd_prior;
vector[2] dispersion_prior;

// From the pilot fit. These steer the sampler and leave the posterior as it is.
vector[N] row_weight;
vector[G] level_estimate;
vector<lower=0>[G] level_precision;
real<lower=0> level_variance;
real<lower=0> group_sd_estimate;
vector[1 + P + C] linear_estimate;
matrix[1 + P + C, 1 + P + C] linear_root;
vector<lower=0, upper=1>[C] informed;
array[C * random_slopes] vector[G] strength_estimate;
array[C * random_slopes] vector[G] strength_precision;
