#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule::bench {

/// Which of the machine's limits a case is held against.
enum class Bound { arithmetic, memory };

struct Case {
  /// GROUP/OP/SHAPE. It holds all that a peer needs to do the same work.
  std::string name;
  /// The op that is timed, or none for a mix. Smaller cases of an op predict its larger ones.
  std::string op;
  Bound bound = Bound::arithmetic;
  /// Of one call, by the plain definition: two for a multiply-add, and else one for an element.
  double flops = 0;
  /// The operands and the result of one call, each counted once.
  double bytes = 0;
  /// The name of a case with a tenth of the work, if there is one.
  std::string tenth;
  /// Makes the inputs, and returns what makes one call and drops its result.
  std::function<std::function<void()>(const Context&)> prepare;
};

/// The cases of which a glob matches the name, or one part of it; with no globs, all of them.
/// A glob that matches nothing is an InputError.
std::vector<Case> select_cases(const std::vector<std::string>& globs);

}  // namespace ferrule::bench
