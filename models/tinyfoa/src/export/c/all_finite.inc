static int all_finite(const float* values, long count) {
  for (long i = 0; i < count; ++i) {
    if (!isfinite(values[i])) return 0;
  }
  return 1;
}
