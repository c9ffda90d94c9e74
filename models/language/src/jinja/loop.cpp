#include "jinja/loop.hpp"

#include "base/refuse.hpp"
#include "jinja/operators.hpp"

namespace ferrule::jinja {

bool Loop::State::has(size_t count) {
  while (items.size() < count) {
    std::optional<Value> item = source.next();
    if (!item) return false;
    if (condition(*item)) items.push_back(*std::move(item));
  }
  return true;
}

Loop::State& Loop::state() const {
  if (state_ == nullptr) refuse("using loop after its end is not supported");
  return *state_;
}

std::optional<Value> Loop::attribute(const Value& self, const Value& name) {
  const std::string_view word = name.text().view();
  State& loop = state();
  const size_t index = loop.reached - 1;
  if (word == "index0") return index;
  if (word == "index") return index + 1;
  if (word == "first") return index == 0;
  if (word == "last") return !loop.has(index + 2);
  if (word == "previtem" && index > 0) return loop.items[index - 1];
  if (word == "nextitem" && loop.has(index + 2)) return loop.items[index + 1];
  if (word == "depth0") return loop.level;
  if (word == "depth") return loop.level + 1;
  if (word == "length" || word == "revindex" || word == "revindex0") {
    loop.has(SIZE_MAX);
    return loop.items.size() - (word == "length" ? 0 : word == "revindex" ? index : index + 1);
  }
  if (word == "cycle") {
    return make_function([this](const Value&, Arguments& given) { return cycle(given); }, self);
  }
  if (word != "changed") return {};
  return make_function([this](const Value&, Arguments& given) { return changed(given); }, self);
}

Value Loop::cycle(Arguments& arguments) const {
  const Values choices = arguments.take_positional();
  if (choices.empty()) refuse("loop.cycle needs an item");
  return choices[(state().reached - 1) % choices.size()];
}

Value Loop::changed(Arguments& arguments) const {
  const Value values = arguments.take_positional();
  const std::optional<Value> last = std::exchange(state().last_changed, values);
  return !last || !equal(*last, values);
}

Value Loop::call(Arguments& arguments) {
  if (!state().recurse) refuse("only a recursive loop can be called");
  return state().recurse(arguments.take("iterable"));
}

}  // namespace ferrule::jinja
