#pragma once

namespace ferrule::conformance::runner {

/// Why a run without a failed case does not conform.
constexpr const char* kNothingRan = "the backend executed no case";

}  // namespace ferrule::conformance::runner
