#pragma once

#include "base/private_api.hpp"
#include "dispatch/attributes.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail {

struct OpDefinition;
class Backward;

/// One use of an op. Everything here is borrowed.
struct OpCall {
  const OpDefinition& op;
  std::span<const Tensor> inputs;
  const Attributes& attrs;
  /// The result's shape or dtype, for ops whose inputs and attributes do not settle it.
  const TensorSpec* requested = nullptr;
  /// The result's context, if it is not the inputs'.
  const Context* target = nullptr;
  /// Writes an elementwise op's result over input 0.
  bool in_place = false;

  const Context& context() const { return target != nullptr ? *target : inputs[0].context(); }
  /// A mask of the inputs that the call overwrites. The first of them is its result.
  uint32_t updated_inputs() const;
};

constexpr int kNoSlot = -1;
constexpr uint32_t kAnyCount = UINT32_MAX;

// What a gradient needs to have saved.
constexpr uint8_t kInput0 = 1;
constexpr uint8_t kInput1 = 2;
constexpr uint8_t kInput2 = 4;
constexpr uint8_t kInput3 = 8;
constexpr uint8_t kOutput = 128;

/// All that the core knows about an op. Dispatch, the tape, replay and profiles use nothing else.
struct OpDefinition {
  const char* name;
  /// Its id in the ABI, or kNoSlot for an op that `compose` alone implements.
  int slot = kNoSlot;
  uint32_t min_inputs = 1;
  uint32_t max_inputs = min_inputs;
  std::span<const AttributeField> attributes;
  /// Inputs are broadcast to the output on the way in, and their gradients summed on the way back.
  bool elementwise = false;
  /// A mask of the inputs that are also the outputs, in that order.
  uint32_t updates = 0;

  /// Refuses a bad call, or gives its result's shape and dtype.
  TensorSpec (*infer)(const OpCall& call);
  /// For each input, the values that its gradient reads. The tape keeps no others.
  std::array<uint8_t, 5> saves{};
  /// The gradient of one float input, or an undefined tensor if it has none.
  Tensor (*gradient)(const Backward& backward, size_t input) = nullptr;
  /// In place of `gradient`, where the inputs' gradients share most of their work: one for each
  /// input, which may be undefined unless it is wanted.
  std::vector<Tensor> (*gradients)(const Backward& backward) = nullptr;
  /// In place of `gradient`, for a view whose elements are apart: the same view of `whole`, to
  /// which the upstream gradient is added. Backward through many slices then takes linear time.
  Tensor (*gradient_region)(const Backward& backward, const Tensor& whole) = nullptr;
  /// The op in terms of others. With a slot, it is for calls that no backend accepts.
  Tensor (*compose)(const OpCall& call, const TensorSpec& result) = nullptr;
  /// Null: one for each element of the first input or the output, whichever is larger.
  double (*flops)(const FerruleCall& call) = nullptr;

  bool has_gradient() const {
    return gradient != nullptr || gradients != nullptr || gradient_region != nullptr;
  }
};

inline uint32_t OpCall::updated_inputs() const {
  const uint32_t present = inputs.size() < 32 ? (1U << inputs.size()) - 1 : UINT32_MAX;
  return in_place ? 1 : op.updates & present;
}

// Each slot's definition is in the file of its family, under ops/.
#define FERRULE_DECLARE_OP(name, NAME, Attrs) extern const OpDefinition name##_op;
FERRULE_OPS(FERRULE_DECLARE_OP)
#undef FERRULE_DECLARE_OP

/// A view with no gradient.
extern const OpDefinition detach_op;

FERRULE_PRIVATE_API const OpDefinition& slot_definition(uint32_t slot);

/// Checks a call as run() does, and gives its result's shape and dtype.
FERRULE_PRIVATE_API TensorSpec infer(const OpCall& call);
/// The one way in for every op: checks the call, computes it, and records it on active tapes.
FERRULE_PRIVATE_API Tensor run(const OpCall& call);

inline Tensor run(const OpDefinition& op, std::initializer_list<Tensor> inputs,
                  const Attributes& attrs = no_attributes()) {
  return run({op, {inputs.begin(), inputs.size()}, attrs});
}
inline Tensor run(const OpDefinition& op, std::initializer_list<Tensor> inputs,
                  const Attributes& attrs, const TensorSpec& requested) {
  return run({op, {inputs.begin(), inputs.size()}, attrs, &requested});
}

/// What a gradient function sees of a recorded call.
class Backward {
 public:
  virtual ~Backward() = default;

  virtual const Tensor& upstream() const = 0;
  virtual const Attributes& attrs() const = 0;
  virtual size_t input_count() const = 0;
  virtual const TensorSpec& input_spec(size_t index) const = 0;
  /// Whether a gradient flows to this input.
  virtual bool wants(size_t index) const = 0;
  /// These two give only what the definition `saves`.
  virtual const Tensor& input(size_t index) const = 0;
  virtual const Tensor& output() const = 0;
};

}  // namespace ferrule::detail
