#include "tape/recomputation.hpp"

namespace ferrule::detail {

void Recomputation::reach(size_t position) {
  if (nodes_[position].checkpoint == checkpoint_) {
    std::erase_if(tensors_, [&](const auto& kept) { return readers_.at(kept.first) > position; });
    return;
  }
  checkpoint_ = nodes_[position].checkpoint;
  tensors_.clear();
  size_t begin = position;
  while (begin > 0 &&
         (nodes_[begin - 1].checkpoint == checkpoint_ || nodes_[begin - 1].checkpoint == 0)) {
    --begin;
  }
  readers_ = first_readers(begin, position + 1);
  compute(begin, position + 1);
}

std::unordered_map<size_t, size_t> Recomputation::first_readers(size_t begin, size_t end) const {
  std::unordered_map<size_t, size_t> readers;
  for (size_t position = begin; position < end; ++position) {
    const Node& node = nodes_[position];
    if (node.checkpoint != checkpoint_) continue;
    const uint8_t needed = node.needed_by_gradients(values_);
    for (size_t index = 0; index < std::min(node.inputs.size(), node.op->saves.size()); ++index) {
      if (((needed >> index) & 1) != 0 && !node.saved[index].tensor.defined()) {
        readers.try_emplace(node.inputs[index], position);
      }
    }
    if ((needed & kOutput) != 0) readers.try_emplace(node.output, position);
  }
  return readers;
}

void Recomputation::compute(size_t begin, size_t end) {
  std::unordered_map<size_t, size_t> last_use;
  std::vector<size_t> needed;
  for (size_t position = end; position-- > begin;) {
    const Node& node = nodes_[position];
    if (node.checkpoint != checkpoint_) continue;
    if (!readers_.contains(node.output) && !last_use.contains(node.output)) continue;
    needed.push_back(position);
    for (const size_t input : node.inputs) last_use.try_emplace(input, position);
  }
  std::ranges::reverse(needed);

  for (const size_t position : needed) {
    const Node& node = nodes_[position];
    std::vector<Tensor> inputs;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const bool was_kept = node.saved[index].tensor.defined();
      inputs.push_back(was_kept ? node.unchanged(index) : value(node.inputs[index]));
    }
    const Value& result = values_[node.output];
    tensors_[node.output] = run({*node.op, inputs, node.attrs, &result.spec, &result.context});
    for (const size_t input : node.inputs) {
      if (last_use.at(input) == position && !readers_.contains(input)) tensors_.erase(input);
    }
  }
}

}  // namespace ferrule::detail
