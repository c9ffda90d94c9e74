static int all_valid(const float* readings, long count, const Channel* channels, long columns) {
  for (long i = 0; i < count; ++i) {
    const Channel* channel = &channels[i % columns];
    const float value = readings[i];
    if (channel->categories > 0) {
      if (!(value >= 0 && value < (float)channel->categories) || value > (float)(long)value) return 0;
    } else if (isnan(value) ? !channel->has_fill : !isfinite(value)) {
      return 0;
    }
  }
  return 1;
}
