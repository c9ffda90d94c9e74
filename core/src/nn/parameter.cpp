#include "ferrule/parameter.hpp"

#include <optional>

#include "base/refuse.hpp"
#include "ferrule/tape.hpp"
#include "tape/lineage.hpp"

namespace ferrule {

using detail::state_of;

struct Parameter::State {
  Tensor value;
  bool is_buffer = false;
  bool is_frozen = false;
  std::optional<Block> frozen_block;

  void update_requires_grad() const {
    // A frozen parameter is a source too, since it may be unfrozen while its views live.
    const bool can_learn = !is_buffer && is_float(value.dtype());
    if (can_learn) detail::make_source(state_of(value));
    state_of(value).requires_grad = can_learn && !is_frozen;
  }
};

Parameter::Parameter() : state_(std::make_shared<State>()) {}

Parameter::Parameter(const Tensor& initial) : Parameter() {
  state_->value = detail::lazy_copy(initial);
  state_->update_requires_grad();
}

Parameter Parameter::buffer(const Tensor& initial) {
  Parameter parameter;
  *parameter.state_ = {.value = detail::lazy_copy(initial), .is_buffer = true};
  return parameter;
}

bool Parameter::is_buffer() const { return state_->is_buffer; }
const Tensor& Parameter::value() const { return state_->value; }

void Parameter::assign(const Tensor& replacement) const {
  if (replacement.shape() != value().shape()) {
    refuse("assign: the parameter is {}, but the new value is {}", value(), replacement);
  }
  if (detail::same_tensor(replacement, value())) return;
  const Tape::Pause pause;
  const Tensor moved = detail::lazy_copy(replacement.to(value().context()));
  // The tensor keeps its identity, by which tapes and gradients know it.
  state_of(value()).become(state_of(moved));
  state_->update_requires_grad();
}

void Parameter::freeze() const {
  state_->is_frozen = true;
  state_->update_requires_grad();
}

void Parameter::freeze(const Block& block) const {
  const Shape& shape = value().shape();
  bool fits = block.start.size() == shape.size() && block.stop.size() == shape.size();
  for (size_t dim = 0; fits && dim < shape.size(); ++dim) {
    fits = 0 <= block.start[dim] && block.start[dim] <= block.stop[dim] &&
           block.stop[dim] <= shape[dim];
  }
  if (!fits) {
    refuse("freeze: the block from {} to {} is not within {}", block.start, block.stop, shape);
  }
  unfreeze();
  state_->frozen_block = block;
}

void Parameter::unfreeze() const {
  state_->is_frozen = false;
  state_->frozen_block.reset();
  state_->update_requires_grad();
}

std::vector<Block> Parameter::trainable_blocks() const {
  if (!value().requires_grad()) return {};
  Block rest{value().shape(), value().shape()};
  for (size_t dim = 0; dim < rest.start.size(); ++dim) rest.start[dim] = 0;
  const std::optional<Block>& frozen = state_->frozen_block;
  if (!frozen) return {rest};

  // Peels off what lies before and after the frozen block, one dimension at a time.
  std::vector<Block> blocks;
  for (size_t dim = 0; dim < rest.start.size(); ++dim) {
    if (frozen->start[dim] > rest.start[dim]) {
      blocks.emplace_back(rest).stop[dim] = frozen->start[dim];
    }
    if (frozen->stop[dim] < rest.stop[dim])
      blocks.emplace_back(rest).start[dim] = frozen->stop[dim];
    rest.start[dim] = frozen->start[dim];
    rest.stop[dim] = frozen->stop[dim];
  }
  return blocks;
}

}  // namespace ferrule
