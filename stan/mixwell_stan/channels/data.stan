// The channels' forms and priors. A slot of 0 means that a channel has no such parameter.
int<lower=0> C;
int<lower=1> L;
array[C] int<lower=1> kernel;
array[C] int<lower=1> saturation;
array[C] int<lower=0, upper=C> delay_slot;
array[C] int<lower=0, upper=C> half_slot;
array[C] int<lower=0, upper=C> slope_slot;

// `prior_on` is as in `size_per_coefficient`.
array[C] int<lower=1, upper=4> prior_on;
array[C] vector[2] size_prior;
array[C] int<lower=0, upper=1> heavy_tails;
array[C] int<lower=0, upper=1> positive;
array[C] vector[2] retention_prior;
array[C] vector[2] delay_prior;
array[C] vector[2] half_prior;
real<lower=0, upper=1> half_correlation;
vector[2] hill_slope_prior;

// See `fraction`. These steer the sampler and leave the posterior as it is.
vector<lower=0, upper=1>[C] retention_scale;
vector<lower=0, upper=1>[C] delay_scale;
