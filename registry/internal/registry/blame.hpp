#pragma once

#include <string>

#include "ferrule/error.hpp"

namespace ferrule::registry {

/// Runs `action`, and puts `origin` before the message of an InputError from it.
template <class Action>
auto blame(const std::string& origin, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(origin + ": " + error.what());
  }
}

}  // namespace ferrule::registry
