#pragma once

#include <string>
#include <utility>

#include "ferrule/conformance.hpp"

namespace ferrule::conformance::runner {

/// The part of a Result that running a case decides.
struct Verdict {
  Status status = Status::passed;
  std::string check;
  std::string message;

  bool failed() const { return status == Status::failed; }
};

inline Verdict failure(std::string check, std::string message) {
  return {Status::failed, std::move(check), std::move(message)};
}
inline Verdict declined(std::string reason) { return {Status::declined, "", std::move(reason)}; }

}  // namespace ferrule::conformance::runner
