#include "dispatch/elementwise_call.hpp"

#include "base/text.hpp"
#include "dispatch/kernel_call.hpp"
#include "ops/common.hpp"
#include "tape/lineage.hpp"

namespace ferrule::detail {
namespace {

bool is_ready(const TensorState& tensor) {
  const Storage& storage = *tensor.storage;
  return tensor.is_packed() && storage.memory().is_host() && !storage.is_placeholder() &&
         !has_lineage(tensor);
}

/// The backend that a call on x and tensors like it can go straight to, or null.
Link* direct_link(const OpDefinition& op, const Tensor& x) {
  if (!x.defined() || thread_state.recordings != nullptr || thread_state.shapes_only) {
    return nullptr;
  }
  const TensorState& state = state_of(x);
  Link* link = Access::state(state.context).direct_link(op.slot);
  return is_ready(state) ? link : nullptr;
}

bool is_like(const TensorState& x, const Tensor& other) {
  if (!other.defined()) return false;
  const TensorState& state = state_of(other);
  return state.context == x.context && state.spec == x.spec && is_ready(state);
}

/// The shape rule sees x alone, since inputs like it can tell the rule nothing new.
[[gnu::noinline]] void check(const OpDefinition& op, const Tensor& x, const Attributes& attrs) {
  op.infer({op, {&x, 1}, attrs});
}

/// A call whose operands all have the layout of one tensor.
template <size_t kInputs>
class UniformCall {
 public:
  UniformCall(Link& link, const OpDefinition& op, const Attributes& attrs, const TensorState& like)
      : link_(link), like_(like), call_(link, op, attrs, {&operand(1), kInputs}, {&operand(0), 1}) {
    static_assert(FERRULE_MEMORY_HOST == 0, "the operands start as zeros");
    // All operands keep one rank. Up to the last call's, the tensor's zeros replace old extents.
    const int rank = like.spec.shape.rank();
    for (size_t dim = std::max(rank, operand(0).rank); dim-- > 0;) {
      for_each_operand(
          [extent = like.spec.shape[dim], stride = like.strides[dim], dim](FerruleTensor& view) {
            view.shape[dim] = extent;
            view.strides[dim] = stride;
          });
    }
    for_each_operand([rank, dtype = like.spec.dtype](FerruleTensor& view) {
      view.rank = rank;
      view.dtype = static_cast<int32_t>(dtype);
    });
    operand(0).buffer = nullptr;
  }

  void set_input(size_t index, const TensorState& tensor) {
    Storage& storage = *tensor.storage;
    FerruleTensor& view = operand(1 + index);
    view.buffer = storage.buffer();
    view.byte_offset = tensor.byte_offset;
    view.flags = storage.is_read_only() ? FERRULE_TENSOR_READ_ONLY : 0;
  }

  void set_input(size_t index, float& repeated) {
    FerruleTensor& view = operand(1 + index);
    view.buffer = &repeated;
    view.byte_offset = 0;
    view.flags = 0;
    std::memset(view.strides, 0, sizeof(view.strides));
  }

  bool prepare() const { return call_.prepare(); }

  Tensor run() {
    auto storage = Handle<Storage>::make(link_.memory, like_.packed_bytes);
    operand(0).buffer = storage->buffer();
    Tensor result = Access::make_tensor(like_, std::move(storage));
    call_.execute();
    return result;
  }

 private:
  FerruleTensor& operand(size_t index) const { return link_.frame.uniform_operands[index]; }

  template <class Function>
  void for_each_operand(const Function& function) const {
    std::apply([&](auto&... views) { (function(views), ...); }, link_.frame.uniform_operands);
  }

  Link& link_;
  const TensorState& like_;
  KernelCall call_;
};

/// Counts a number as the tensor that it is on every other path, so that memory statistics agree.
class CountedNumber {
 public:
  explicit CountedNumber(MemoryCounters& counters) : counters_(counters) {
    counters.count_allocation(sizeof(float));
  }
  ~CountedNumber() { counters_.count_release(sizeof(float)); }
  CountedNumber(const CountedNumber&) = delete;
  CountedNumber& operator=(const CountedNumber&) = delete;

 private:
  MemoryCounters& counters_;
};

[[gnu::noinline]] Tensor run_with_scalar(const OpDefinition& op, const Tensor& given, double number,
                                         size_t number_input) {
  require_plain(op.name, given);
  // The number keeps f32 precision beside an f16 or bf16 tensor.
  const Tensor x = widened(given);
  const Tensor repeated = composed(op.name, [&] { return scalar(x.context(), number, x.dtype()); });
  return cast(number_input == 1 ? run(op, {x, repeated}) : run(op, {repeated, x}), given.dtype());
}

}  // namespace

// After so many tests, GCC would guess that the call is rare, and compile it for size.

[[gnu::flatten, gnu::hot]] Tensor run_unary(const OpDefinition& op, const Tensor& x,
                                            const Attributes& attrs) {
  if (Link* link = direct_link(op, x)) {
    const TensorState& input = state_of(x);
    if (!is_float(input.spec.dtype) || !op.attributes.empty()) check(op, x, attrs);
    UniformCall<1> call(*link, op, attrs, input);
    call.set_input(0, input);
    if (call.prepare()) return call.run();
  }
  return run({op, {&x, 1}, attrs});
}

[[gnu::flatten, gnu::hot]] Tensor run_binary(const OpDefinition& op, const Tensor& a,
                                             const Tensor& b) {
  if (Link* link = direct_link(op, a); link != nullptr && is_like(state_of(a), b)) {
    const TensorState& first = state_of(a);
    const TensorState& second = state_of(b);
    if (!is_float(first.spec.dtype)) check(op, a, no_attributes());
    UniformCall<2> call(*link, op, no_attributes(), first);
    call.set_input(0, first);
    call.set_input(1, second);
    if (call.prepare()) return call.run();
  }
  return run(op, {a, b});
}

[[gnu::flatten, gnu::hot]] Tensor run_with_number(const OpDefinition& op, const Tensor& x,
                                                  double number, size_t number_input) {
  if (Link* link = direct_link(op, x); link != nullptr && spec_of(x).dtype == DType::f32) {
    const TensorState& input = state_of(x);
    auto repeated = static_cast<float>(number);
    UniformCall<2> call(*link, op, no_attributes(), input);
    call.set_input(1 - number_input, input);
    call.set_input(number_input, repeated);
    if (call.prepare()) {
      const CountedNumber counted(link->memory->counters());
      return call.run();
    }
  }
  return run_with_scalar(op, x, number, number_input);
}

}  // namespace ferrule::detail
