#pragma once

#include <string>

// Ctrl-C and SIGTERM during training.
namespace ferrule::cli::interruption {

/// From now on, either signal prints how to go on, and ends the program as that signal would.
/// `checkpoint` is empty for a run that keeps none.
void watch(const std::string& checkpoint);

/// Makes a signal wait while a file is written, which then leaves no temporary file.
void postpone();
/// Ends the program now if a signal has waited.
void allow();

}  // namespace ferrule::cli::interruption
