
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

detail::Attributes reducing(int64_t mask) { return FerruleReduceAttrs{.dim_mask = mask}; }

/// Whole numbers, whose sums are exact. The last is the largest, so losing it shows in any op.
Tensor whole_tensor(Generator& generator, const Shape& shape) {
  Values values = generator.whole(shape.element_count(), {1, 5});
  values.back() = generator.dtype() == DType::f32 ? 0x1p16 : 100;
  return generator.tensor(shape, values);
}

void add_reduction(Suite& suite, DTypes dtypes, bool takes_empty_lines) {
  add_along_lines(suite, {.dtypes = dtypes,
                          .attrs = [](int64_t dim) { return reducing(int64_t{1} << dim); },
                          .takes_empty_lines = takes_empty_lines});
  for (const DType dtype : dtypes) {
    const auto add_masked = [&](Form form, int64_t mask) {
      form.label += numbered("_mask", mask);
      suite.add(dtype, form, [=](Generator& generator) {
        return Sample{.attrs = reducing(mask),
                      .inputs = {generator.random(form.shape, form.first)}};
      });
    };
    add_masked({"rank_0", {}}, 0);
    for (const int64_t mask : {0b10101010, 0b01100101, 0b11111111}) {
      add_masked({"rank_8", {2, 3, 2, 1, 3, 2, 2, 3}}, mask);
    }
    for (const int64_t mask : {0b000, 0b011, 0b101, 0b110, 0b111}) {
      add_masked({"contiguous", {3, 4, 19}}, mask);
      if (dtype != DType::f32) continue;
      for (const Form& form : layout_forms({3, 4, 19})) add_masked(form, mask);
    }
    for (const int64_t mask : {0b001, 0b011, 0b100, 0b101, 0b111}) {
      if (dtype != DType::f32 && mask != 0b111) continue;
      suite.add(dtype, numbered("large_whole_mask", mask), [=](Generator& generator) {
        return Sample{.attrs = reducing(mask), .inputs = {whole_tensor(generator, {131, 5, 107})}};
      });
    }
  }
  for (const int64_t mask : {0b01, 0b10}) {
    suite.add(DType::f32, numbered("real_whole_mask", mask), [=](Generator& generator) {
      const Shape shape = mask == 0b01 ? Shape{kManyLines, 2} : Shape{2, kManyLines};
      return Sample{.attrs = reducing(mask), .inputs = {whole_tensor(generator, shape)}};
    });
  }
  suite.add_differentiable("gradient_outer_and_inner", [](Generator& generator) {
    return Sample{.attrs = reducing(0b101),
                  .inputs = {generator.tensor({2, 3, 4}, generator.smooth(24))}};
  });
}

int64_t reduced_count(const Evidence& evidence) {
  return evidence.sample.inputs[0].element_count() / std::ssize(evidence.want);
}

Values sum_bounds(const Evidence& evidence) {
  return sum_of_products_bounds(evidence, reduced_count(evidence));
}

Values mean_bounds(const Evidence& evidence) {
  const auto count = static_cast<double>(reduced_count(evidence));
  if (count == 0) return {};
  Values bounds = evidence.rerun({finite_magnitudes(evidence.sample.inputs[0])});
  for (double& bound : bounds) bound = mean_bound(count, bound);
  return bounds;
}

void add_argmax(Suite& suite) {
  const auto along = [](int64_t dim) -> detail::Attributes { return FerruleDimAttrs{.dim = dim}; };
  add_along_lines(
      suite,
      {.dtypes = kPlain, .attrs = along, .takes_empty_lines = false, .differentiable = false});
  // Ties far enough apart to fall to different threads, and past the range of a narrow counter.
  for (const DType dtype : kPlain) {
    suite.add(dtype, "distant_ties", [=](Generator& generator) {
      Values values = generator.whole(140001, {0, 5});
      values[66001] = values[66016] = values.back() = 9;
      return Sample{.attrs = along(0), .inputs = {generator.tensor({140001}, values)}};
    });
  }
}

const OpSamples kSum(
    FERRULE_OP_SUM, [](Suite& suite) { add_reduction(suite, kPlain, true); }, sum_bounds);
const OpSamples kMean(
    FERRULE_OP_MEAN, [](Suite& suite) { add_reduction(suite, kFloats, true); }, mean_bounds);
const OpSamples kAmax(
    FERRULE_OP_AMAX, [](Suite& suite) { add_reduction(suite, kPlain, false); }, either_zero);
const OpSamples kArgmax(FERRULE_OP_ARGMAX, add_argmax);

}  // namespace
}  // namespace ferrule::conformance
