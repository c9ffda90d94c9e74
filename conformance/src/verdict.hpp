#pragma once

#include <string>
#include <utility>

#include "ferrule/conformance.hpp"

namespace ferrule::conformance {

/// The part of a Result that running a case decides.
struct Verdict {
  Status status = Status::passed;
  std::string check;
  std::string message;

  bool failed() const { return status == Status::failed; }
  void copy_to(Result& result) const {
    result.status = status;
    result.check = check;
    result.message = message;
  }
};

/// Why a run without a failed case does not conform.
constexpr const char* kNothingRan = "the backend executed no case";

/// Starts the reason for a case that the machine or the device has no memory for.
constexpr const char* kNoRoomForCase = "there is no room for it";

/// The reason for a case that concerns devices alone. A report leaves it out.
constexpr const char* kNoOwnMemory = "the backend has no memory of its own";

/// The same for a case of an optional extension.
constexpr const char* kNoExtension = "the backend lacks the extension that this case tries";

inline Verdict failure(std::string check, std::string message) {
  return {Status::failed, std::move(check), std::move(message)};
}
inline Verdict declined(std::string reason) { return {Status::declined, "", std::move(reason)}; }

}  // namespace ferrule::conformance
