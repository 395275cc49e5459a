/**
 * A stock, in multiples of the half saturation, after diminishing returns. `models/saturations.py`
 * numbers the curves. The tiny shift keeps the gradient of a power finite at zero.
 */
vector saturate(int saturation, vector stock, int is_sloped, real slope, data vector ones) {
  int NONE = 1;
  if (saturation == NONE) {
    return stock;
  } else if (is_sloped) {
    return ones - inv(ones + exp(slope * log(stock + 1e-30)));
  } else {
    return ones - inv(ones + stock);
  }
}

/** [row, lag] Reach times the Hill curve at its frequency, over that at the typical frequency. */
matrix effective_reach(data matrix reach, data matrix log_frequency, real log_half, real slope) {
  matrix[rows(reach), cols(reach)] log_odds = log_frequency
                                              - rep_matrix(log_half, rows(reach), cols(reach));
  return reach .* inv_logit(slope * log_odds) * (1 + exp(slope * log_half));
}

/** The curve at the typical stock. */
real saturated_at_typical(int saturation, real half, real slope) {
  int NONE = 1;
  return saturation == NONE ? 1 : inv(1 + pow(half, slope));
}
