#pragma once

#include <span>
#include <string_view>
#include <type_traits>

#include "graph/value.hpp"

namespace ferrule::onnx {

class Call;

/// What an operator does with an input, by the letter in Operator::inputs.
enum class Use : char {
  data = 'd',
  /// Data that is computed with in f32, and whose dtype the results get back.
  real = 'f',
  /// Positions in data, or an exponent. Being i64 does not keep the step on the host.
  index = 'i',
  /// Read on the host, such as a shape or a bound.
  setting = 's',
  /// Only its shape or its dtype.
  shape = 'm',
  /// Handed on as it is: a tensor, a sequence or an optional.
  passed = 'v',
};

enum class Trait {
  none,
  /// Its work is in proportion to its inputs and results, so constants are folded through it.
  foldable,
  /// It runs in the model's context whatever its inputs are.
  in_model,
};

/// A function that gives one tensor, or any values.
class Compute {
 public:
  template <class Function>
  constexpr Compute(Function function) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, const Call&>, Tensor>) {
      one_ = function;
    } else {
      many_ = function;
    }
  }

  Values operator()(const Call& call) const {
    return one_ != nullptr ? Values{one_(call)} : many_(call);
  }

 private:
  Tensor (*one_)(const Call&) = nullptr;
  Values (*many_)(const Call&) = nullptr;
};

inline constexpr int kAnyCount = -1;

struct Operator {
  std::string_view name;
  /// The first opset in which it has the meaning that `compute` gives it.
  int since;
  /// A Use for each input, as a capital if it is required. A last `*` repeats the one before it.
  std::string_view inputs;
  /// Names with spaces between them. After a name, `!` makes it required, and `=a|b` lists the
  /// values that are supported, or says `=dtype` or `=graph`.
  std::string_view attributes;
  Compute compute;
  /// At most.
  int outputs = 1;
  Trait trait = Trait::none;

  Use use_of(size_t input) const;
  bool requires_input(size_t input) const;
};

/// Null if Ferrule lacks it.
const Operator* find_operator(std::string_view name);

using Operators = std::span<const Operator>;

// Each is defined in the file of its name, with the trait of all of its operators.
#define FERRULE_ONNX_GROUPS(X) \
  X(activations, foldable)     \
  X(arithmetic, foldable)      \
  X(attention, none)           \
  X(control, in_model)         \
  X(convolution, none)         \
  X(creation, foldable)        \
  X(detection, none)           \
  X(einsum, none)              \
  X(gathering, foldable)       \
  X(grid, none)                \
  X(integers, none)            \
  X(losses, none)              \
  X(normalization, none)       \
  X(padding, none)             \
  X(pooling, none)             \
  X(products, none)            \
  X(quantization, none)        \
  X(random, in_model)          \
  X(recurrent, none)           \
  X(reductions, foldable)      \
  X(resize, none)              \
  X(scattering, none)          \
  X(selection, none)           \
  X(sequences, none)           \
  X(shapes, foldable)          \
  X(signal, none)              \
  X(trigonometry, foldable)

#define FERRULE_DECLARE_(group, trait) Operators group##_operators();
FERRULE_ONNX_GROUPS(FERRULE_DECLARE_)
#undef FERRULE_DECLARE_

}  // namespace ferrule::onnx
