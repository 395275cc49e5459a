// The log likelihood of every row. A negative binomial is stated in log(mean / dispersion).
real shift = overdispersed ? log(dispersion[1]) : 0;
vector[G] group_part = group_level - shift;
vector[N] link = group_part[group] + design * design_slopes[1 : row_by_row];
if (dated) {
  vector[dates] calendar = date_design * date_slopes;
  link = link + calendar[date];
}
for (c in 1 : C) {
  if (patterns && !curved_slot[c]) {
    int first = first_column[c];
    vector[patterns] straight_media = pattern_design * design_slopes[first : first + L - 1];
    link = link + straight_media[pattern[c]];
  }
}
if (curved) {
  link = link + curved_media;
}
if (has_size) {
  link = link + log_size;
}
real rows_fit;
if (overdispersed) {
  rows_fit = negative_binomial_fit(observed, ones, link, dispersion[1], distinct, occurrences, ones);
} else {
  rows_fit = poisson_fit(observed, ones, link);
}
