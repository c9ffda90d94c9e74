#include "dispatch/elementwise_call.hpp"

#include "dispatch/kernel_call.hpp"

namespace ferrule::detail {
namespace {

bool is_packed_in_host(const TensorState& tensor) {
  return tensor.is_packed() && tensor.storage->memory().is_host();
}

/// The backend that a call on x and tensors like it can go straight to, or null.
Link* direct_link(const OpDefinition& op, const Tensor& x) {
  if (!x.defined() || thread_state.recordings != nullptr || thread_state.shapes_only) {
    return nullptr;
  }
  const TensorState& state = state_of(x);
  return is_packed_in_host(state) ? Access::state(state.context).direct_link(op.slot) : nullptr;
}

bool is_like(const TensorState& x, const Tensor& other) {
  if (!other.defined()) return false;
  const TensorState& state = state_of(other);
  return state.context == x.context && is_packed_in_host(state) && state.spec == x.spec;
}

/// A call whose operands all have the layout of one tensor.
template <size_t kInputs>
class UniformCall {
 public:
  /// The shape rule sees x alone, since the other inputs can tell it nothing new.
  UniformCall(const OpDefinition& op, const Attributes& attrs, const Tensor& x)
      : op_(op), attrs_(attrs), like_(state_of(x)) {
    op.infer({op, {&x, 1}, attrs});
#pragma GCC unroll 4
    for (FerruleTensor& view : views_) {
      describe(view, like_.spec, like_.strides, FERRULE_MEMORY_HOST);
    }
  }

  FerruleTensor& input(size_t index) { return views_[index]; }

  /// Gives an undefined tensor if the backend declines.
  Tensor run(Link& link) {
    KernelCall call(link, op_, attrs_, {views_.data(), kInputs}, {&views_.back(), 1});
    const std::scoped_lock lock(link.backend->host().mutex());
    if (!call.is_supported()) return {};
    call.provide_workspace();
    auto storage = Handle<Storage>::make(link.memory, like_.packed_bytes);
    views_.back().buffer = storage->buffer();
    Tensor result = Access::make_tensor(like_, std::move(storage));
    call.execute();
    return result;
  }

 private:
  const OpDefinition& op_;
  const Attributes& attrs_;
  const TensorState& like_;
  std::array<FerruleTensor, kInputs + 1> views_;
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

}  // namespace

[[gnu::flatten]] Tensor run_unary(const OpDefinition& op, const Tensor& x,
                                  const Attributes& attrs) {
  if (Link* link = direct_link(op, x)) {
    UniformCall<1> call(op, attrs, x);
    attach(call.input(0), state_of(x));
    if (Tensor result = call.run(*link); result.defined()) return result;
  }
  return run({op, {&x, 1}, attrs});
}

[[gnu::flatten]] Tensor run_binary(const OpDefinition& op, const Tensor& a, const Tensor& b) {
  if (Link* link = direct_link(op, a); link != nullptr && is_like(state_of(a), b)) {
    UniformCall<2> call(op, no_attributes(), a);
    attach(call.input(0), state_of(a));
    attach(call.input(1), state_of(b));
    if (Tensor result = call.run(*link); result.defined()) return result;
  }
  return run(op, {a, b});
}

[[gnu::flatten]] Tensor try_with_number(const OpDefinition& op, const Tensor& x, float number,
                                        size_t number_input) {
  Link* link = direct_link(op, x);
  if (link == nullptr || spec_of(x).dtype != DType::f32) return {};
  const CountedNumber counted(link->memory->counters());
  UniformCall<2> call(op, no_attributes(), x);
  attach(call.input(1 - number_input), state_of(x));
  FerruleTensor& repeated = call.input(number_input);
  repeated.buffer = &number;
  std::memset(repeated.strides, 0, sizeof(repeated.strides));
  return call.run(*link);
}

}  // namespace ferrule::detail
