#pragma once

#include <exception>
#include <string>

// Ctrl-C, SIGTERM and a closed terminal during training.
namespace ferrule::cli::interruption {

/// From now on, each of these signals prints how to go on, and ends the program as it would have.
/// `checkpoint` is empty for a run that keeps none.
void watch(const std::string& checkpoint);

struct Interrupted : std::exception {};

/// From now on, a signal waits for the next call of check(), since there is something to save.
void postpone();
/// Throws Interrupted if a signal waits.
void check();
/// Ends the program by the signal that waits.
void end();

}  // namespace ferrule::cli::interruption
