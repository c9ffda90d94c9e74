typedef struct {
  long categories; /* 0 for a number or a boolean. */
  int has_fill;    /* Whether it may be blank. */
  float fill;
} Channel;

/* A category becomes a 1 among zeros, and a column that may be blank gets a flag that says so. */
static void encode_row(const float* row, const Channel* channels, long columns, float* out) {
  for (long column = 0; column < columns; ++column) {
    const Channel* channel = &channels[column];
    const float value = row[column];
    for (long k = 0; k < channel->categories; ++k) *out++ = (long)value == k ? 1.0F : 0.0F;
    if (channel->categories > 0) continue;
    *out++ = isnan(value) ? channel->fill : value;
    if (channel->has_fill) *out++ = isnan(value) ? 1.0F : 0.0F;
  }
}
