/* Values share their statistics in groups: a table's columns, or an image's channels. `limits` may
 * be null, or has the lowest and the highest value for each group. */
static void standardize(const float* x, long groups, long group_size, const float* limits,
                        const float* mean, const float* deviation, float* out) {
  for (long group = 0; group < groups; ++group) {
    for (long i = 0; i < group_size; ++i) {
      float value = *x++;
      if (limits && value < limits[2 * group]) value = limits[2 * group];
      if (limits && value > limits[2 * group + 1]) value = limits[2 * group + 1];
      *out++ = (value - mean[group]) / deviation[group];
    }
  }
}
