// A log likelihood that needs no rows. `bayes/joint/surrogate.py` explains it.
vector[merged] link = rep_vector(overdispersed ? -log(dispersion[1]) : 0, merged);
link = link + merged_offset;
link[1 : G] = link[1 : G] + level;
if (overdispersed) {
  surrogate_fit = negative_binomial_fit(merged_counts, merged_rows, link, dispersion[1], distinct,
                                        occurrences, merged_ones);
} else {
  surrogate_fit = poisson_fit(merged_counts, merged_rows, link);
}
vector[within] all_slopes = rep_vector(0, within);
all_slopes[1 : K] = design_slopes;
all_slopes[K + 1 : within] = date_slopes;
surrogate_fit += within_constant + dot_product(within_score, all_slopes)
                 - 0.5 * dot_product(all_slopes, within_information * all_slopes);
