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

/** Lag weights that start at 1 and keep `retention` of themselves each period. */
vector geometric_weights(real retention, data vector lags) {
  vector[rows(lags)] rate = rep_vector(log(retention), rows(lags));
  return exp(rate .* lags);
}

/** Lag weights that reach 1 at `delay` and fall off on both sides. */
vector delayed_weights(real retention, real delay, data vector lags) {
  vector[rows(lags)] peak = rep_vector(delay, rows(lags));
  return exp(log(retention) * square(lags - peak));
}
