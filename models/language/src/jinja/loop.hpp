#pragma once

#include "jinja/access.hpp"

namespace ferrule::jinja {

/// The variable `loop`. It reads ahead only when asked, since the loop's condition may depend on
/// what its body does.
class Loop : public Object {
 public:
  /// It lives on the stack of the running loop, which a template can make `loop` outlast.
  struct State {
    Cursor source;
    std::function<bool(const Value&)> condition;
    /// Null unless the loop is recursive.
    std::function<Value(const Value&)> recurse;
    int level = 0;
    /// Those read so far.
    Values items;
    /// How many of them the loop has reached.
    size_t reached = 0;
    std::optional<Value> last_changed;

    /// Reads on until there are that many items, if there are.
    bool has(size_t count);
  };

  void attach(State* state) { state_ = state; }

  std::string_view type() const override { return "loop"; }
  std::optional<Value> attribute(const Value& self, const Value& name) override;
  bool callable() const override { return true; }
  Value call(Arguments& arguments) override;

 private:
  State& state() const;
  Value cycle(Arguments& arguments) const;
  Value changed(Arguments& arguments) const;

  State* state_ = nullptr;
};

}  // namespace ferrule::jinja
