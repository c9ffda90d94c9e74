// kOp on floats.
#include "glsl/math.glsl"

// Comparisons are made on bits, so they hold for NaN and denormals on every device.
int rank_of(float x) {
  const int magnitude = int(magnitude_bits(x));
  return floatBitsToInt(x) < 0 ? -magnitude : magnitude;
}

bool are_numbers(float a, float b) { return !is_nan(a) && !is_nan(b); }
bool is_less(float a, float b) { return are_numbers(a, b) && rank_of(a) < rank_of(b); }
bool is_at_most(float a, float b) { return are_numbers(a, b) && rank_of(a) <= rank_of(b); }

// A choice between floats may be compiled as a minimum or a maximum, which lose -0 and NaN.
float choose(bool condition, float a, float b) {
  return uintBitsToFloat(condition ? floatBitsToUint(a) : floatBitsToUint(b));
}

float sign_of(float x) {
  if (is_nan(x)) return x;
  return magnitude_bits(x) == 0 ? 0 : with_sign(1, floatBitsToUint(x));
}

float normal_cdf(float x, bool approximate) {
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  if (approximate) return precise_sigmoid(1.59576912 * (x + 0.044715 * x * x * x));
  return 0.5 + 0.5 * precise_erf(x * 0.707106781);
}

float xielu(float x, float alpha_p, float alpha_n, float beta, float eps) {
  precise const float y =
      beta * x + (x > 0 ? alpha_p * x * x : alpha_n * (precise_expm1(min(x, eps)) - x));
  return y;
}

float periodic(float x) {
  float sine, cosine;
  precise_sincos(x, sine, cosine);
  return kOp == FERRULE_OP_SIN ? sine : cosine;
}

float product(float a, float b) {
  precise const float y = a * b;
  return y;
}

float float_op(float a, float b, vec4 attrs) {
  switch (kOp) {
    case FERRULE_OP_ABS: return uintBitsToFloat(magnitude_bits(a));
    case FERRULE_OP_SIGN: return sign_of(a);
    case FERRULE_OP_CLAMP:
      return choose(is_less(a, attrs.x), attrs.x, choose(is_less(attrs.y, a), attrs.y, a));
    case FERRULE_OP_CLAMP_GRAD: return choose(is_at_most(attrs.x, b) && is_at_most(b, attrs.y), a, 0);
    case FERRULE_OP_LT: return float(is_less(a, attrs.x));
    case FERRULE_OP_GE: return float(is_at_most(attrs.x, a));
    case FERRULE_OP_NEG: return with_sign(a, kSignBit);
    case FERRULE_OP_ADD: return a + b;
    case FERRULE_OP_SUB: return a - b;
    case FERRULE_OP_MUL: return product(a, b);
    case FERRULE_OP_DIV: return exact_div(a, b);
    case FERRULE_OP_MAXIMUM: return choose(is_nan(a) || is_less(b, a), a, b);
    case FERRULE_OP_MINIMUM: return choose(is_nan(a) || is_less(a, b), a, b);
    case FERRULE_OP_EQ: return float(!is_nan(a) && rank_of(a) == rank_of(b));
    case FERRULE_OP_POW: return precise_pow(a, b);
    case FERRULE_OP_SQRT: return exact_sqrt(a);
    case FERRULE_OP_RSQRT: return precise_rsqrt(a);
    case FERRULE_OP_EXP: return precise_exp(a);
    case FERRULE_OP_EXPM1: return precise_expm1(a);
    case FERRULE_OP_LOG: return precise_log(a);
    case FERRULE_OP_LOG2: return precise_log2(a);
    case FERRULE_OP_LOG10: return precise_log10(a);
    case FERRULE_OP_SIN:
    case FERRULE_OP_COS: return periodic(a);
    case FERRULE_OP_TANH: return precise_tanh(a);
    case FERRULE_OP_ERF: return precise_erf(a);
    case FERRULE_OP_RELU: return choose(is_less(a, 0), 0, a);
    case FERRULE_OP_LEAKY_RELU: return choose(is_less(0, a), a, product(attrs.x, a));
    case FERRULE_OP_ELU: return choose(is_less(0, a), a, product(attrs.x, precise_expm1(a)));
    case FERRULE_OP_SIGMOID: return precise_sigmoid(a);
    case FERRULE_OP_SILU: return product(a, precise_sigmoid(a));
    case FERRULE_OP_GELU: return product(a, normal_cdf(a, attrs.x != 0));
    case FERRULE_OP_XIELU: return xielu(a, attrs.x, attrs.y, attrs.z, attrs.w);
    case FERRULE_OP_BINARIZE: return product(sign_of(a), b);  // b is the mean magnitude
    default: return 0;
  }
}
