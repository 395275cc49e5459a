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

/**
 * The shape of the Weibull density that halves `half_life` after its `peak`, by Newton's steps.
 */
real weibull_shape(real peak, real half_life) {
  real span = log1p(half_life / peak);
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
    real peak = relative_delay * (L - 1) + 0.5;
    real shape = weibull_shape(peak, log(0.5) / log(retention));
    vector[L] power = shape * (log(lags + 0.5) - rep_vector(log(peak), L));
    return exp((1 - inv(shape)) * (power - expm1(power)));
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
