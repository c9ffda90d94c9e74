#pragma once

#include "samples/bounds.hpp"
#include "samples/model_shapes.hpp"

namespace ferrule::conformance {

using DTypes = std::span<const DType>;
inline constexpr std::array kFloats{DType::f32, DType::f16, DType::bf16};
inline constexpr std::array kIntegers{DType::i32, DType::i8, DType::u8, DType::i64};
inline constexpr std::array kPlain{DType::f32, DType::f16, DType::bf16, DType::i32,
                                   DType::i8,  DType::u8,  DType::i64};
/// GGUF's block types.
inline constexpr auto kQuantized = [] {
  std::array<DType, FERRULE_NVFP4 + 1 - FERRULE_Q4_0> dtypes{};
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = static_cast<DType>(FERRULE_Q4_0 + i);
  return dtypes;
}();

/// A shape, and how a sample's tensors lie in memory.
struct Form {
  std::string label;
  Shape shape;
  Layout first = Layout::contiguous;
  /// Of the inputs after the first.
  Layout others = first;
  Layout output = Layout::contiguous;
  /// For elementwise ops alone.
  bool in_place = false;

  Layout layout(size_t input) const { return input == 0 ? first : others; }
};

/// Lengths that end at each lane of a vector loop: all for f32, and a spread for other dtypes.
std::vector<int64_t> tail_lengths(DType dtype);
/// Each layout of the inputs and of the output, for one shape.
std::vector<Form> layout_forms(const Shape& shape);
/// The layouts, ranks 0 to 8, empty shapes, tails, whole tiles, sizes that are split over threads,
/// real sizes, and the typical calls.
std::vector<Form> standard_forms(DType dtype);
/// i64 values that no double holds, in runs of three neighbours. Each `shift` pairs them anew.
Tensor wide_integers(Generator& generator, int64_t shift);
/// "name_number"
std::string numbered(std::string_view name, int64_t number);

/// Collects one op's cases.
class Suite {
 public:
  /// Gives inputs and attributes, and `result` only where those do not settle it.
  using Make = std::function<Sample(Generator&)>;

  Suite(uint32_t slot, std::vector<Case>& cases) : slot_(slot), cases_(cases) {}

  uint32_t slot() const { return slot_; }

  void add(DType dtype, const std::string& label, Make make);
  /// Takes the label and the output's layout from the form.
  void add(DType dtype, const Form& form, Make make);
  /// The same for `make(generator, arguments...)`.
  template <class Function, class... Arguments>
  void add(DType dtype, const Form& form, Function make, const Arguments&... arguments)
    requires(sizeof...(Arguments) > 0)
  {
    add(dtype, form, [=](Generator& generator) { return make(generator, arguments...); });
  }
  /// An f32 case whose gradients are checked too.
  void add_differentiable(const std::string& label, Make make);

 private:
  uint32_t slot_;
  std::vector<Case>& cases_;
};

/// Define one at namespace scope to give a slot its samples and its error bounds.
struct OpSamples {
  /// Without a rule, results must be exact.
  OpSamples(uint32_t slot, void (*add_cases)(Suite&), BoundRule rule = nullptr) noexcept;
};

BoundRule bound_rule(uint32_t slot);

/// The usual cases of an elementwise op: every form, in place, and special values in all pairs.
struct Elementwise {
  DTypes dtypes = kFloats;
  size_t inputs = 1;
  Range range;
  detail::Attributes attrs;
  /// Tried, with their neighbours, beside the special values.
  Values edges;
  /// Has a gradient, and no kink but at multiples of 1/16.
  bool differentiable = true;
  /// Replaces values that the op would refuse, or would rarely meet.
  double (*adjust)(DType dtype, size_t input, double value) = nullptr;
  /// If it is not the inputs' dtype.
  std::optional<DType> result;
  /// Starts each label, for an op with several sets of cases.
  std::string prefix;
};

void add_elementwise(Suite& suite, const Elementwise& op);
/// The part of add_elementwise() that varies values and not forms, for further attributes.
void add_elementwise_values(Suite& suite, const Elementwise& op);
/// One f32 case that covers a further range of values densely.
void add_elementwise_range(Suite& suite, const Elementwise& op, Range range);

/// The usual cases of an op along one dimension of one input: every form along several dimensions,
/// ties, and special values at each place in a line.
struct AlongLines {
  DTypes dtypes;
  detail::Attributes (*attrs)(int64_t dim);
  bool takes_empty_lines = true;
  bool differentiable = true;
};

void add_along_lines(Suite& suite, const AlongLines& op);

}  // namespace ferrule::conformance
