#pragma once

#include "ferrule/generation.hpp"

namespace ferrule::cli {

/// A model whose tokens are not those of `tokenizer` is an InputError.
language::Model load_draft(const language::Model& model, const Tokenizer& tokenizer,
                           const std::string& path, const language::ModelOptions& options);

}  // namespace ferrule::cli
