#pragma once

#include <functional>
#include <string>

#include "command.hpp"

// Ctrl-C, SIGTERM and a closed terminal during training.
namespace ferrule::cli::interruption {

/// From now on, each of these signals prints how to go on, and ends the program as it would have.
/// `checkpoint` is empty for a run that keeps none.
void watch(const std::string& checkpoint);

/// From now on, a signal waits for the next call of check(), since there is something to save.
void postpone();
/// Throws if a signal waits.
void check();
/// Runs `train`. If check() throws in it, ends the program by the signal that waits.
ExitStatus run(const std::function<void()>& train);

}  // namespace ferrule::cli::interruption
