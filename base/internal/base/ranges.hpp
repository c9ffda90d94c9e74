#pragma once

#include <functional>
#include <vector>

namespace ferrule {

/// What a function or a member gives for each item, in order.
template <class Range, class Function>
auto map_to_vector(const Range& items, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace ferrule
