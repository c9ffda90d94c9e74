#pragma once

#include "jinja/builtins.hpp"
#include "jinja/syntax/tree.hpp"

namespace ferrule::jinja {

/// Runs a parsed template as transformers' Jinja would, or throws an InputError that starts with
/// the line. `variables` maps names to values, and `now` is for strftime_now.
Text render(const Tree& tree, const Entries& variables, const std::tm& now, const Limits& limits);

/// The state of one render().
class Interpreter {
 public:
  Interpreter(const Tree& tree, const Entries& variables, const std::tm& now);
  Text run(const Limits& limits);

 private:
  /// A macro holds its scope weakly, so an outer scope always outlives those within it.
  struct Scope : std::enable_shared_from_this<Scope> {
    explicit Scope(const Scope* around) : outer(around) {}
    /// Here, or further out.
    const Value* find(Name name) const;
    void set(Name name, Value value);

    const Scope* outer;
    Vector<std::pair<Name, Value>> variables;
  };
  enum class Flow { kNext, kBreak, kContinue };

  /// Counts a step, and a level of recursion while it lasts.
  class Step {
   public:
    explicit Step(Interpreter& interpreter);
    ~Step() { --depth_; }
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;

   private:
    int& depth_;
  };

  // evaluation.cpp
  Value evaluate(const Node& node, Scope& scope);
  Values evaluate_all(const Node& node, Scope& scope);
  Value evaluate_dict(const Node& node, Scope& scope);
  Value evaluate_access(const Node& node, Scope& scope);
  Value evaluate_call(const Node& node, Scope& scope);
  Value evaluate_operator(const Node& node, Scope& scope);
  Value evaluate_comparison(const Node& node, Scope& scope);
  Value make_macro(const Node& node, Scope& scope);
  Value call_macro(const Node& node, const Scope& outer, Arguments& arguments);

  // interpreter.cpp
  Flow execute(const Node& node, Scope& scope, Text& out);
  Flow execute_all(const Node& block, Scope& scope, Text& out);
  Flow execute_loop(const Node& node, const Value& items, int level, Scope& scope, Text& out);
  void assign(const Node& target, const Value& value, Scope& scope);

  const Tree& tree_;
  Globals globals_;
  /// By name: the caller's variables, and the globals.
  std::vector<std::optional<Value>> given_;
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace ferrule::jinja
