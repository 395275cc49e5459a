/** The Hill curve with a slope of 1: zero at zero, a half at `half`, and towards 1 beyond. */
vector hill(vector stock, real half) {
  return 1 - half * inv(stock + half);
}

/** The Hill curve with any slope. The tiny shift keeps the gradient finite at zero. */
vector sloped_hill(vector stock, real half, real slope) {
  return 1 - inv(1 + exp(slope * (log(stock + 1e-30) - log(half))));
}

/** The stock itself, or its Hill curve. */
vector saturate(vector stock, int is_hill, int is_sloped, real half, real slope) {
  if (is_sloped) {
    return sloped_hill(stock, half, slope);
  } else if (is_hill) {
    return hill(stock, half);
  } else {
    return stock;
  }
}
