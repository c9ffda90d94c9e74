#include <set>

#include "base/refuse.hpp"
#include "jinja/builtins.hpp"
#include "jinja/syntax/tree.hpp"

namespace ferrule::jinja {
namespace {

/// Jinja decides ahead of a run where each scope's variables come from. One that a scope sets
/// before it or any scope around it mentions the name starts out undefined, even for the loops and
/// macros within that run earlier, and even if the caller gave it a value.
class ScopeAnalysis {
 public:
  ScopeAnalysis(Node& scope, const ScopeAnalysis* outer, bool in_loop)
      : scope_(scope), outer_(outer), in_loop_(in_loop) {}

  void run() {
    for (Node& statement : scope_.children) visit(statement, false);
    for (const auto& [inner, in_loop] : inner_scopes_) ScopeAnalysis(*inner, this, in_loop).run();
  }

 private:
  bool is_mentioned(Name name) const {
    return mentioned_.contains(name) || (outer_ != nullptr && outer_->is_mentioned(name));
  }

  void assign(Node& target, bool guarded) {
    if (target.kind == Syntax::kTuple) {
      for (Node& item : target.children) assign(item, guarded);
      return;
    }
    if (target.kind == Syntax::kVariable && !guarded && !is_mentioned(target.name)) {
      scope_.names.push_back(target.name);
    }
    visit(target, guarded);
  }

  static void check_name(const Node& node) {
    const bool is_filter = node.kind == Syntax::kFilter;
    const std::string_view name = node.value.text().view();
    if ((is_filter ? filters() : tests()).contains(name)) return;
    refuse("line {}: there is no {} {}", node.line, is_filter ? "filter" : "test", in_quotes(name));
  }

  void visit(Node& node, bool guarded) {
    switch (node.kind) {
      case Syntax::kVariable:
        mentioned_.insert(node.name);
        return;
      case Syntax::kSet:
        visit(node.children[1], guarded);
        return assign(node.children[0], guarded);
      case Syntax::kFor:
        visit(node.children[1], guarded);
        inner_scopes_.emplace_back(&node.children[3], true);
        inner_scopes_.emplace_back(&node.children[4], in_loop_ && !node.value.truthy());
        return;
      case Syntax::kWith:
        visit(node.children[1], guarded);
        inner_scopes_.emplace_back(&node.children[2], in_loop_);
        return;
      case Syntax::kMacro:
      case Syntax::kCapture:
        inner_scopes_.emplace_back(node.children.data(), false);
        return;
      case Syntax::kBreak:
      case Syntax::kContinue:
        if (in_loop_) return;
        refuse("line {}: break and continue need a loop, with no macro or other block in between",
               node.line);
      case Syntax::kFilter:
      case Syntax::kTest:
        if (!guarded) check_name(node);
        break;
      default:
        break;
    }
    guarded = guarded || node.kind == Syntax::kIf || node.kind == Syntax::kConditional;
    for (Node& child : node.children) visit(child, guarded);
  }

  Node& scope_;
  const ScopeAnalysis* outer_;
  bool in_loop_;
  std::set<Name> mentioned_;
  /// Each with whether `break` may stand in it.
  std::vector<std::pair<Node*, bool>> inner_scopes_;
};

}  // namespace

void analyze(Tree& tree) { ScopeAnalysis(tree.root, nullptr, false).run(); }

}  // namespace ferrule::jinja
