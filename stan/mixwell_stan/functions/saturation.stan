/**
 * The stock itself, or its Hill curve: zero at zero, a half at 1, and towards 1 beyond.
 *
 * The stock comes in multiples of the half saturation. The tiny shift keeps the gradient of its
 * power finite at zero.
 */
vector saturate(vector stock, int is_hill, int is_sloped, real slope, data vector ones) {
  if (is_sloped) {
    return ones - inv(ones + exp(slope * log(stock + 1e-30)));
  } else if (is_hill) {
    return ones - inv(ones + stock);
  } else {
    return stock;
  }
}
