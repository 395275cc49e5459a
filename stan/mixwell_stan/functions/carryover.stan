/** A matrix of these columns. JSON cannot hold a matrix that has none. */
matrix as_columns(array[] vector columns, int height) {
  matrix[height, size(columns)] joined;
  for (k in 1 : size(columns)) {
    joined[ : , k] = columns[k];
  }
  return joined;
}

/** Each row's exposure [row, lag], from a timeline on which lag k of a row is k slots earlier. */
matrix lagged(vector timeline, array[] int slot, int max_lag) {
  matrix[size(slot), max_lag] exposure;
  for (lag in 1 : max_lag) {
    for (row in 1 : size(slot)) {
      exposure[row, lag] = timeline[slot[row] - lag + 1];
    }
  }
  return exposure;
}

/** The shape of the Weibull density that halves so long after its mode, by Newton's steps. */
real weibull_shape(real mode, real half_life) {
  real span = log1p(half_life / mode);
  real extra = exp(-span);
  for (i in 1 : 3) {
    real whole = span + extra;
    real curved = expm1(whole) - whole;
    real missed = log(extra * curved / whole / log(2));
    extra *= exp(-missed / (1 + extra * (expm1(whole) / curved - 1 / whole)));
  }
  return 1 + extra / span;
}

/** The weight of each lag, not normalised. `models/kernels.py` numbers the kernels. */
vector lag_weights(int kernel, real retention, real relative_delay, data vector lags) {
  int GEOMETRIC = 1;
  int DELAYED = 2;
  int L = rows(lags);
  if (kernel == GEOMETRIC) {
    return exp(rep_vector(log(retention), L) .* lags);
  } else if (kernel == DELAYED) {
    vector[L] peak = rep_vector(relative_delay * (L - 1), L);
    return exp(rep_vector(log(retention), L) .* square(lags - peak));
  } else {
    real delay = relative_delay * (L - 1);
    real mode = sqrt(delay * (delay + 1) + 1e-10);
    real shape = weibull_shape(mode, log(0.5) / log(retention));
    real factor = inv(shape) - 1;
    vector[L] log_mode = rep_vector(log(mode), L);
    vector[L] from = exp(factor * exp(shape * (log(lags + 1e-30) - log_mode)));
    vector[L] to = exp(factor * exp(shape * (log(lags + 1) - log_mode)));
    real at_peak = exp(factor * pow(delay / mode + 1e-30, shape))
                   - exp(factor * pow((delay + 1) / mode, shape));
    return (from - to) * inv(at_peak);
  }
}

/**
 * Each row's stock. With a `run` above 1, a line of `exposure` holds the lags of so many
 * neighbouring periods, which a band of weights multiplies, and `place` finds each row's.
 */
vector carried_over(data matrix exposure, vector weights, int run, data array[] int place) {
  if (run == 1) {
    return exposure * weights;
  } else {
    matrix[cols(exposure), run] band = rep_matrix(0, cols(exposure), run);
    for (back in 1 : run) {
      band[back : back + rows(weights) - 1, back] = weights;
    }
    matrix[rows(exposure), run] by_run = exposure * band;
    return to_vector(by_run)[place];
  }
}
