#pragma once

#include "expectation.hpp"
#include "ferrule/conformance.hpp"

namespace ferrule::conformance {

/// Saves a call of a slot with its layouts and bounds, in a new file of `folder` that is named
/// after `name`, and returns the file's path. A refused sample has no expectations.
std::string save_case(const std::string& folder, const std::string& name, const Sample& sample,
                      const std::vector<Expectation>& expected);

/// The case files below a folder, or the one file that is named, sorted. None is an InputError.
std::vector<std::string> find_case_files(const std::string& path);

/// Reads a case file's op and dtype into a result. A file that is no valid case is an InputError.
Result describe_case_file(const std::string& path);

/// The op, its inputs' layouts and its attributes.
std::string describe_call_in(const std::string& path, const Context& reference);

/// The call in a file that save_case wrote, so that the suite's memory checks can repeat it; or
/// nothing for a case of a public op.
std::optional<Sample> saved_sample(const std::string& path, const Context& reference);

/// Runs a case file in a context that has one backend, and sets the result's status, check and
/// message.
void run_case_file(const std::string& path, const Context& backend, Result& result);

}  // namespace ferrule::conformance
