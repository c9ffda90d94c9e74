#pragma once

#include <string>
#include <vector>

#include "jinja/operators.hpp"

namespace ferrule::jinja {

/// A variable's index in Tree::names. Every tree starts with these.
using Name = int;
constexpr Name kLoopName = 0;
constexpr Name kCallerName = 1;
constexpr Name kVarargsName = 2;
constexpr Name kKwargsName = 3;

/// The comments list each kind's children. Blocks that yield a text are expressions here, so that
/// `filter`, `call` and `generation` are all kPrint, and `macro` and a `set` block are kSet.
enum class Syntax {
  kAbsent,
  kConstant,     // `value`
  kVariable,     // `name`
  kList,         // items
  kTuple,        // items
  kDict,         // key, value, key, value...
  kAttribute,    // object; `value` is the attribute's name
  kItem,         // object, key
  kSlice,        // object, start, stop, step
  kCall,         // function, arguments
  kFilter,       // subject, arguments; `value` is the filter's name
  kTest,         // the same
  kKeyword,      // argument; `value` is its name
  kSpreadList,   // *argument
  kSpreadDict,   // **argument
  kNegative,     // operand
  kPositive,     // operand
  kNot,          // operand
  kAnd,          // left, right
  kOr,           // left, right
  kBinary,       // left, right; `op`
  kComparison,   // left, kOperand...
  kOperand,      // right; `op`
  kConditional,  // test, then, otherwise
  kCapture,      // kScope
  kMacro,        // kScope, kParameter...; `names` has those of caller, varargs and kwargs it reads
  kParameter,    // default; `name`, and `value` spells it
  kBlock,        // statements
  kScope,        // statements, with variables of their own; `names` start out undefined
  kPrint,        // expressions
  kIf,           // test, kBlock, test, kBlock...
  kFor,          // target, items, condition, kScope, kScope for else; `value`: it is recursive
  kSet,          // target, value
  kWith,         // kTuple of targets, kTuple of values, kScope
  kBreak,
  kContinue,
};

struct Node {
  Syntax kind = Syntax::kAbsent;
  int line = 0;
  /// The longest way down from here.
  int height = 0;
  Operator op = Operator::kAdd;
  Name name = 0;
  Value value;
  std::vector<Node> children;
  std::vector<Name> names;

  const Node& operator[](size_t index) const { return children[index]; }
  bool absent() const { return kind == Syntax::kAbsent; }
};

struct Tree {
  Node root;
  std::vector<std::string> names;
};

/// An error is an InputError that starts with the line.
Tree parse(std::string_view source);
/// Does what Jinja's compiler does ahead of a run: it fills each kScope's `names`, and refuses a
/// misplaced `break` and an unknown filter or test that no condition guards.
void analyze(Tree& tree);

}  // namespace ferrule::jinja
