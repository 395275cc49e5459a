// A group's level is its intercept, plus what the columns and channels add to it on average.
vector[G] from_rows = design_means * design_slopes + date_means * date_slopes;
if (curved && G == 1) {
  from_rows = from_rows + dot_product(curved_media, row_weight);
} else if (curved) {
  vector[N] weighted = (curved_media .* row_weight)[by_group];
  from_rows = from_rows + group_sums(weighted, group_start, group_end);
}
vector[G] from_groups = group_design * slopes[P - fixed + 1 : P];
real level_sd = pooled_groups ? group_sd[1] : intercept_prior[2];
real level_wider = widening(level_sd, group_sd_estimate, level_variance);
real mean_level = linear_estimate[1] + level_wider * (sum(linear[1 : 1]) - linear_estimate[1]);
log_density += log(level_wider);
intercept = mean_level - (sum(from_rows) + sum(from_groups)) / G;
log_density += normal_lpdf(prior_on_mean_level ? mean_level : intercept | intercept_prior[1],
                           intercept_prior[2]);

vector[G] expected_level = intercept + from_rows + from_groups;
vector[G] level = pooled(level_deviate, level_estimate, level_precision, expected_level, level_sd);
log_density += pooled_density(level, level_precision, expected_level, level_sd);
vector[G] group_level = level - from_rows;
group_intercept = group_level - from_groups;
