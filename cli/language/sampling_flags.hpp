#pragma once

#include "ferrule/generation.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// How tokens are chosen, and where the text ends. What is not given is left to the model.
void declare_generation_settings(Options& options, language::GenerationSettings& settings);

}  // namespace ferrule::cli
