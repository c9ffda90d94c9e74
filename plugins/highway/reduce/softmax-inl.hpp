// softmax and log_softmax. The lines that must give NaN need no test: in each, some element's
// difference from the largest is NaN.
#include <cmath>
#include <functional>

#include "reduce/folds-inl.hpp"
#include "reduce/lines.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::softmax {
namespace {

enum class Form { kPlain, kLog };

// A term is exp(x - largest) * 2^64. So none is denormal, and the division by their total cancels
// the factor.
constexpr int kTermExponent = 64;
constexpr double kTermScale = 0x1p64;

HWY_INLINE Floats shifted_exp(Floats difference) {
  constexpr float kVanishes = -105.0F;  // exp rounds to 0
  const Floats rounder = splat(kRounder + 127 + kTermExponent);
  const Floats biased = hn::MulAdd(difference, splat(std::numbers::log2e_v<float>), rounder);
  const Floats exponent = biased - rounder;
  const Floats remainder =
      hn::NegMulAdd(exponent, splat(kLn2Low), hn::NegMulAdd(exponent, splat(kLn2High), difference));
  const Floats power = as_floats(hn::ShiftLeft<23>(as_ints(biased)));
  return hn::IfThenZeroElse(difference < splat(kVanishes),
                            hn::MulAdd(expm1_near_zero(remainder), power, power));
}

/// What `finish` needs of a line's total.
template <Form kForm>
float normalizer_of(double total) {
  return static_cast<float>(kForm == Form::kLog ? std::log(total / kTermScale) : 1 / total);
}

/// The plain form finds its terms in the output.
template <Form kForm, class At>
HWY_INLINE void finish(At at, const float* input, float* output, Floats largest,
                       Floats normalizer) {
  at.store(
      kForm == Form::kLog ? at.load(input) - largest - normalizer : at.load(output) * normalizer,
      output);
}

/// May lose a NaN.
struct QuickMaxFold {
  static constexpr float kIdentity = -kInfinity;
  static HWY_INLINE Floats take(Floats largest, Floats x) { return hn::Max(largest, x); }
};

float largest_of(const Line& line) {
  const Floats lanes = fold_into_lanes<QuickMaxFold>(line.input, line.length);
  return hn::GetLane(hn::MaxOfLanes(FloatTag(), lanes));
}

template <Form kForm>
double sum_terms(const Line line, float largest) {
  constexpr int64_t kBlock = kSumBlock / 2;
  double total = 0;
  for (int64_t i = 0; i < line.length; i += kBlock) {
    Floats lanes = splat(0.0F);
    for_each_vector(i, std::min(i + kBlock, line.length), [&](auto at) FERRULE_SIMD_LAMBDA {
      // This is the slow pass, so memory has time to deliver the next line.
      __builtin_prefetch(line.next_input + at.index);
      __builtin_prefetch(line.next_output + at.index, 1);
      const Floats term = shifted_exp(at.load_or(line.input, -kInfinity) - splat(largest));
      if constexpr (kForm == Form::kPlain) at.store(term, line.output);
      lanes = lanes + term;
    });
    total += hn::GetLane(hn::SumOfLanes(FloatTag(), lanes));
  }
  return total;
}

template <Form kForm>
void finish_line(const Line line, float largest, float normalizer) {
  for_each_vector(line.length, [&](auto at) FERRULE_SIMD_LAMBDA {
    finish<kForm>(at, line.input, line.output, splat(largest), splat(normalizer));
  });
}

template <Form kForm, class Parts>
void run_line(const Parts& line) {
  const float largest = line.fold(largest_of, [](float a, float b) { return std::max(a, b); });
  const float normalizer = normalizer_of<kForm>(
      line.fold([=](const Line& part) { return sum_terms<kForm>(part, largest); }, std::plus()));
  line.for_each([=](const Line& part) { finish_line<kForm>(part, largest, normalizer); });
}

/// The same three passes, with a line in each lane.
template <Form kForm>
void run_columns(const Columns& given) {
  constexpr int64_t kRowsPerSum = 32;
  const Columns columns = given;
  const auto each_row = [&](int64_t begin, int64_t end, const auto& body) FERRULE_SIMD_LAMBDA {
    for (int64_t row = begin; row < end; ++row) {
      const float* input = columns.input + row * columns.input_stride;
      float* output = columns.output + row * columns.output_stride;
      for_each_vector(columns.count, [&](auto at) FERRULE_SIMD_LAMBDA { body(at, input, output); });
    }
  };
  // The last vector of these is whole, whatever the number of columns.
  const auto whole = [](auto at) FERRULE_SIMD_LAMBDA { return Access<FloatTag, false>{at.index}; };
  const int64_t padded = round_up(columns.count, kLanes);
  HWY_ALIGN float largest[kTileSize];
  HWY_ALIGN float sums[kTileSize];
  double totals[kTileSize];

  std::fill_n(largest, padded, -kInfinity);
  each_row(0, columns.length, [&](auto at, const float* input, float*) FERRULE_SIMD_LAMBDA {
    whole(at).store(hn::Max(whole(at).load(largest), at.load(input)), largest);
  });

  std::fill_n(totals, columns.count, 0.0);
  for (int64_t begin = 0; begin < columns.length; begin += kRowsPerSum) {
    std::fill_n(sums, padded, 0.0F);
    each_row(begin, std::min(begin + kRowsPerSum, columns.length),
             [&](auto at, const float* input, float* output) FERRULE_SIMD_LAMBDA {
               const Floats term = shifted_exp(at.load(input) - whole(at).load(largest));
               if constexpr (kForm == Form::kPlain) at.store(term, output);
               whole(at).store(whole(at).load(sums) + term, sums);
             });
    for (int64_t column = 0; column < columns.count; ++column) totals[column] += sums[column];
  }

  float* normalizers = sums;
  std::transform(totals, totals + columns.count, normalizers, normalizer_of<kForm>);
  each_row(0, columns.length, [&](auto at, const float* input, float* output) FERRULE_SIMD_LAMBDA {
    finish<kForm>(at, input, output, whole(at).load(largest), whole(at).load(normalizers));
  });
}

template <Form kForm>
FerruleStatus run(const FerruleContext& context, const FerruleCall& call) {
  return map_lines(context, call,
                   {run_line<kForm, WholeLine>, run_line<kForm, SharedLine>, run_columns<kForm>});
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_SOFTMAX] = {supports_lines, run<Form::kPlain>};
  kernels[FERRULE_OP_LOG_SOFTMAX] = {supports_lines, run<Form::kLog>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::softmax
HWY_AFTER_NAMESPACE();
