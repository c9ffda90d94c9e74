#include "operators/operator.hpp"

#include <map>

#include "base/text.hpp"

namespace ferrule::onnx {
namespace {

char letter_of(std::string_view inputs, size_t input) {
  if (inputs.ends_with('*')) inputs.remove_suffix(1);
  return inputs[std::min(input, inputs.size() - 1)];
}

std::map<std::string_view, Operator> all_operators() {
  std::map<std::string_view, Operator> all;
  const auto add = [&](Operators group, Trait trait) {
    for (const Operator& op : group) all.emplace(op.name, op).first->second.trait = trait;
  };
#define FERRULE_ADD_(group, trait) add(group##_operators(), Trait::trait);
  FERRULE_ONNX_GROUPS(FERRULE_ADD_)
#undef FERRULE_ADD_
  return all;
}

}  // namespace

Use Operator::use_of(size_t input) const {
  return static_cast<Use>(ascii_lower(letter_of(inputs, input)));
}

bool Operator::requires_input(size_t input) const {
  return letter_of(inputs, input) != static_cast<char>(use_of(input));
}

const Operator* find_operator(std::string_view name) {
  // Never destroyed, since models may live past main.
  static const auto* const kAll = new std::map(all_operators());
  const auto found = kAll->find(name);
  return found == kAll->end() ? nullptr : &found->second;
}

}  // namespace ferrule::onnx
