#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule::fuzz {

// Each NAME_fuzzer.cpp defines these two.

/// Small valid inputs: test_input must accept every one.
std::vector<std::string> seeds();
/// Parses the bytes from a scratch file, and uses the result as a program would. An InputError
/// that names a scratch file is a clean refusal. Any other exception is a finding.
void test_input(std::string_view bytes);

// For fuzzers.

/// A folder that lasts as long as the process.
const std::filesystem::path& scratch_folder();
/// Replaces a file of that folder, and returns its path.
std::string scratch_file(const std::string& name, std::string_view bytes);
/// The contents of the files at or below a path in tests/ whose names end in `suffix`, by name.
std::vector<std::string> fixtures(const std::string& path, std::string_view suffix);
/// The reference backend alone, on one thread.
const Context& reference();
/// Reports a broken property as a finding.
void require(bool holds, std::string_view property);

// For the two main programs.

/// Calls test_input, and returns false after a clean refusal.
bool accepts(std::string_view bytes);

}  // namespace ferrule::fuzz
