/* Sums up a window of a sensor log in features that do not depend on where in it a movement starts.
 * This is C99, so that Ferrule and the models that it exports run the very same code. */
#include <math.h>

#define MAX_SENTINELS 6
#define MAX_PARTNERS 8 /* A channel is correlated with this many of those that follow it. */

typedef struct {
  long categories; /* 0 for a number or a boolean. */
  int has_fill;    /* Whether a reading may be missing. */
  float fill;      /* Stands in for a window with no reading at all. */
  int sentinel_count;
  float sentinels[MAX_SENTINELS]; /* Codes for a missing reading, such as -999. */
} Channel;

typedef struct {
  const float* readings; /* [rows][columns] */
  long rows;
  long columns;
  const Channel* channels; /* [columns] */
  long padded;             /* The power of two that rows round up to. */
  float* work;             /* [2][padded] */
} Readings;

static int is_missing_reading(const Channel* channel, float value) {
  for (int k = 0; k < channel->sentinel_count; ++k) {
    if (value == channel->sentinels[k]) return 1;
  }
  return isnan(value);
}

/* Copies a channel, with each gap bridged by the reading before it, or else by the first one.
 * Returns the share of the gaps. */
static float load_channel(const Readings* window, long column, float* x) {
  const Channel* channel = &window->channels[column];
  long gaps = 0;
  for (long t = 0; t < window->rows; ++t) {
    x[t] = window->readings[t * window->columns + column];
    if (is_missing_reading(channel, x[t])) {
      x[t] = t > 0 ? x[t - 1] : channel->fill;
      ++gaps;
    } else if (gaps == t) {
      for (long before = 0; before < t; ++before) x[before] = x[t];
    }
  }
  return (float)gaps / (float)window->rows;
}

/* Shell's sort, since qsort may allocate. */
static void sort_readings(float* x, long n) {
  for (long gap = n; gap > 1;) {
    gap = gap / 3 + 1;
    for (long t = gap; t < n; ++t) {
      const float value = x[t];
      long at = t;
      for (; at >= gap && x[at - gap] > value; at -= gap) x[at] = x[at - gap];
      x[at] = value;
    }
  }
}

typedef struct {
  float mean;
  float deviation;
} Spread;

/* Brings x to mean 0 and deviation 1, or to all zeros. It goes by way of [-1, 1], where no square
 * overflows and no offset swamps the sums. */
static Spread normalize(float* x, long n) {
  float low = x[0];
  float high = x[0];
  for (long t = 1; t < n; ++t) {
    low = x[t] < low ? x[t] : low;
    high = x[t] > high ? x[t] : high;
  }
  const float middle = low / 2 + high / 2;
  const float reach = high / 2 - low / 2;
  float mean = 0;
  for (long t = 0; t < n; ++t) {
    x[t] = reach > 0 ? (x[t] - middle) / reach : 0;
    mean += x[t];
  }
  mean /= (float)n;
  float squares = 0;
  for (long t = 0; t < n; ++t) squares += (x[t] - mean) * (x[t] - mean);
  const float deviation = sqrtf(squares / (float)n);
  for (long t = 0; t < n && deviation > 0; ++t) x[t] = (x[t] - mean) / deviation;
  const Spread spread = {middle + mean * reach, deviation * reach};
  return spread;
}

typedef struct {
  float size; /* The root mean square. */
  float lean; /* From -1, if all of the energy is in falls, to 1 for rises. */
} Change;

static Change change_over(const float* z, long n, long lag) {
  float squares = 0;
  float signed_squares = 0;
  for (long t = lag; t < n; ++t) {
    const float step = z[t] - z[t - lag];
    squares += step * step;
    signed_squares += step * fabsf(step);
  }
  const Change change = {sqrtf(squares / (float)(n - lag)),
                         squares > 0 ? signed_squares / squares : 0};
  return change;
}

/* In place, for a power of two, by decimation in frequency. Bins end up in bit-reversed order. */
static void fourier_transform(float* real, float* imaginary, long n) {
  for (long half = n / 2; half >= 1; half /= 2) {
    for (long k = 0; k < half; ++k) {
      const float angle = -3.14159265F * (float)k / (float)half;
      const float cosine = cosf(angle);
      const float sine = sinf(angle);
      for (long t = k; t < n; t += 2 * half) {
        const float re = real[t] - real[t + half];
        const float im = imaginary[t] - imaginary[t + half];
        real[t] += real[t + half];
        imaginary[t] += imaginary[t + half];
        real[t + half] = re * cosine - im * sine;
        imaginary[t + half] = re * sine + im * cosine;
      }
    }
  }
}

/* Bands of half an octave end at the bins 1, 2, 3, 4, 6, 8, 12, 16 and so on. */
static long next_band_end(long end) {
  if (end < 2) return end + 1;
  return end % 3 == 0 ? end / 3 * 4 : end / 2 * 3;
}

/* The fourth root of each band's share of the power, under a Hann window. It overwrites z. */
static float* add_spectrum(const Readings* window, float* z, float* out) {
  float* imaginary = z + window->padded;
  for (long t = 0; t < window->padded; ++t) {
    const float taper = sinf(3.14159265F * (float)(t + 1) / (float)(window->rows + 1));
    z[t] = t < window->rows ? z[t] * taper * taper : 0;
    imaginary[t] = 0;
  }
  fourier_transform(z, imaginary, window->padded);
  float* const first = out;
  float total = 0;
  for (long bin = 1, end = 1; 2 * end <= window->padded; end = next_band_end(end), ++out) {
    for (*out = 0; bin <= end; ++bin) {
      long at = 0;
      for (long bit = 1; bit < window->padded; bit *= 2) at = 2 * at + (bin & bit ? 1 : 0);
      *out += z[at] * z[at] + imaginary[at] * imaginary[at];
    }
    total += *out;
  }
  /* The floor hides rounding errors, which the root would magnify. */
  for (float* band = first; band < out; ++band) {
    *band = sqrtf(sqrtf((total > 0 ? *band / total : 0) + 1e-6F));
  }
  return out;
}

/* With each partner: their correlation, and how far this channel runs ahead of that one, which
 * tells a turn to the left from one to the right. */
static float* add_pairs(const Readings* window, long column, const float* z, float* out) {
  const long n = window->rows;
  const float own_change = change_over(z, n, 1).size;
  float* other = window->work + window->padded;
  int partners = 0;
  for (long next = column + 1; next < window->columns && partners < MAX_PARTNERS; ++next) {
    if (window->channels[next].categories > 0) continue;
    ++partners;
    load_channel(window, next, other);
    normalize(other, n);
    float products = z[0] * other[0];
    float turns = 0;
    for (long t = 1; t < n; ++t) {
      products += z[t] * other[t];
      turns += z[t - 1] * other[t] - z[t] * other[t - 1];
    }
    const float changes = own_change + change_over(other, n, 1).size;
    *out++ = products / (float)n;
    *out++ = changes > 0 ? turns / (float)(n - 1) / changes : 0;
  }
  return out;
}

static float* add_channel(const Readings* window, long column, float* out) {
  const long n = window->rows;
  float* z = window->work;
  const float gaps = load_channel(window, column, z);
  if (window->channels[column].has_fill) *out++ = gaps;
  sort_readings(z, n);
  *out++ = z[0];
  *out++ = z[(n - 1) / 4];
  *out++ = z[(n - 1) / 2] / 2 + z[n / 2] / 2;
  *out++ = z[n - 1 - (n - 1) / 4];
  *out++ = z[n - 1];

  load_channel(window, column, z);
  const Spread spread = normalize(z, n);
  float cubes = 0;
  float magnitudes = 0;
  for (long t = 0; t < n; ++t) {
    cubes += z[t] * z[t] * z[t];
    magnitudes += fabsf(z[t]);
  }
  /* Roots and the like keep a strong movement from flattening the weak ones. */
  *out++ = spread.mean;
  *out++ = sqrtf(spread.deviation);
  *out++ = asinhf(cubes / (float)n);
  *out++ = magnitudes / (float)n;
  *out++ = change_over(z, n, 1).lean;
  *out++ = change_over(z, n, n / 8 + 1).lean;
  for (long lag = 1; 2 * lag <= n; lag *= 2) *out++ = change_over(z, n, lag).size;
  out = add_pairs(window, column, z, out);
  return add_spectrum(window, z, out);
}

/* A column of categories holds their indices, and gives each one's share of the rows. */
static void window_features(const Readings* window, float* out) {
  for (long column = 0; column < window->columns; ++column) {
    const long categories = window->channels[column].categories;
    if (categories == 0) {
      out = add_channel(window, column, out);
      continue;
    }
    for (long k = 0; k < categories; ++k) out[k] = 0;
    for (long t = 0; t < window->rows; ++t) {
      out[(long)window->readings[t * window->columns + column]] += 1;
    }
    for (long k = 0; k < categories; ++k) *out++ /= (float)window->rows;
  }
}
