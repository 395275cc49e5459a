/** The log density, up to a constant, of a normal or a Student-t with 4 degrees, with an sd of 1. */
real size_density(real deviation, int heavy_tails) {
  return heavy_tails ? -2.5 * log1p(square(deviation) / 2) : -0.5 * square(deviation);
}

/** The log density, up to a constant, of standard normals that share one correlation. */
real alike_density(array[] real deviations, data real correlation) {
  real shared = correlation / (1 + (size(deviations) - 1) * correlation);
  return -0.5 * (sum(square(deviations)) - shared * square(sum(deviations))) / (1 - correlation);
}
