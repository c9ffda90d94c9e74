#ifndef EXPONENTIAL_GLSL
#define EXPONENTIAL_GLSL

#include "glsl/math/exact.glsl"

const float kLog2E = 1.44269504;
// The first has 9 bits, so its product with an exponent is exact.
const float kLn2High = 0.693359375;
const float kLn2Low = -2.12194440e-4;

float power_of_two(int exponent) { return intBitsToFloat((exponent + 127) << 23); }

// exp(x) is 2^n * (1 + result). Taylor's series is within 6e-9 for |r| <= log(2) / 2.
float reduce_exp(float x, out int n) {
  const float whole = roundEven(x * kLog2E);
  precise const float r = (x - whole * kLn2High) - whole * kLn2Low;
  n = int(whole);
  precise const float series =
      r + r * r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040))))));
  return series;
}

float precise_exp(float x) {
  int n;
  const float series = reduce_exp(clamp(x, -110.0, 90.0), n);
  // In two steps, since 2^n alone may not be a normal number.
  precise const float y = (1 + series) * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  return is_nan(x) ? x : y;
}

// Below this, x is its own expm1, tanh and sin.
bool is_tiny(float x) { return magnitude_bits(x) < floatBitsToUint(1e-8); }

float precise_expm1(float x) {
  if (is_nan(x) || is_tiny(x)) return x;
  if (x > 20) return precise_exp(x);
  int n;
  const float series = reduce_exp(max(x, -20.0), n);
  precise const float y = series * power_of_two(n) + (power_of_two(n) - 1);
  return y;
}

float precise_tanh(float x) {
  if (is_nan(x) || is_tiny(x)) return x;
  const float t = precise_expm1(2 * min(abs(x), 10.0));
  return with_sign(abs(x) >= 10 ? 1 : min(t / (t + 2), 1.0), floatBitsToUint(x));
}

float precise_sigmoid(float x) {
  const float e = precise_exp(-abs(x));
  return is_nan(x) ? x : exact_div(x < 0 ? e : 1, 1 + e);
}

float precise_erf(float x) {
  if (is_nan(x)) return x;
  const float a = min(abs(x), 4.0);
  float y;
  if (a < 1) {
    // Taylor's series: term n is (-x^2)^n / (n! (2n + 1)).
    const float terms[] = {1, 3, 10, 42, 216, 1320, 9360, 75600, 685440, 6894720, 76204800};
    float sum = 0;
    [[unroll]] for (int n = 10; n >= 0; --n) sum = 1 / terms[n] - a * a * sum;
    y = 1.12837917 * sum * a;
  } else {
    // A least-squares fit to log(erfc(1 + t)), which leaves erfc within 1e-8.
    const float terms[] = {-1.84960556, -2.63896275, -0.843169272, -0.041296158,
                           0.00955557823, -0.00159627269, 0.00013196205};
    float sum = 0;
    [[unroll]] for (int n = 6; n >= 0; --n) sum = terms[n] + (a - 1) * sum;
    y = a < 4 ? 1 - precise_exp(sum) : 1;
  }
  return with_sign(y, floatBitsToUint(x));
}

#endif
