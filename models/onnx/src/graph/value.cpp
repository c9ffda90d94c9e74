#include "graph/value.hpp"

#include <mutex>

#include "base/refuse.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::onnx {

struct Value::State {
  enum class Kind { plain, constant, parameter, positions, sequence };

  Kind kind = Kind::plain;
  Tensor tensor;
  Values items;
  /// Threads may share a model, and so its constants.
  std::mutex mutex;
  Tensor moved;
};

Value::Value(Tensor tensor) {
  if (!tensor.defined()) return;
  state_ = std::make_shared<State>();
  state_->tensor = std::move(tensor);
}

Value Value::constant(Tensor tensor) {
  Value value(std::move(tensor));
  value.state_->kind = State::Kind::constant;
  return value;
}

Value Value::parameter(Tensor tensor) {
  Value value(std::move(tensor));
  value.state_->kind = State::Kind::parameter;
  return value;
}

Value Value::positions(Tensor tensor) {
  Value value(std::move(tensor));
  value.state_->kind = State::Kind::positions;
  return value;
}

Value Value::moved(const Tensor& original, const Context& context) {
  Value value(original.to(context));
  if (original.context() != context) value.state_->moved = original;
  return value;
}

Value Value::sequence(Values items) {
  Value value;
  value.state_ = std::make_shared<State>();
  value.state_->kind = State::Kind::sequence;
  value.state_->items = std::move(items);
  return value;
}

bool Value::is_constant() const { return defined() && state_->kind == State::Kind::constant; }
bool Value::is_sequence() const { return defined() && state_->kind == State::Kind::sequence; }

const Values& Value::items() const {
  if (!is_sequence()) refuse("it needs a sequence, but got {}", defined() ? "a tensor" : "nothing");
  return state_->items;
}

const Tensor& Value::stored() const {
  if (!defined() || is_sequence()) {
    refuse("it needs a tensor, but got {}", defined() ? "a sequence" : "nothing");
  }
  return state_->tensor;
}

DType Value::dtype() const {
  const DType own = stored().dtype();
  return state_->kind == State::Kind::positions ? DType::i64 : own;
}

Tensor Value::in(const Context& context) const {
  const Tensor& tensor = stored();
  if (state_->kind == State::Kind::parameter) return tensor.to(context);
  if (tensor.context() == context) return cast(tensor, dtype());
  const std::scoped_lock lock(state_->mutex);
  Tensor& moved = state_->moved;
  if (moved.defined() && moved.context() == context) return moved;
  if (is_constant()) {
    const Tape::Pause pause;
    nn::compute_values([&] { moved = tensor.to(context); });
  } else {
    moved = cast(tensor.to(context), dtype());
  }
  return moved;
}

bool Value::is_in(const Context& context) const {
  if (stored().context() == context) return true;
  const std::scoped_lock lock(state_->mutex);
  return state_->moved.defined() && state_->moved.context() == context;
}

}  // namespace ferrule::onnx
