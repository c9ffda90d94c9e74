#pragma once

#include "definition.hpp"

// Files often list only one of the tokens with which their model stops.
namespace ferrule::tokenizer {

/// The tokens whose spelling says that they end a text or a turn.
std::vector<Token> spelled_as_ends(const Definition& definition);

/// The tokens that end code which a model fills in, as llama.cpp knows them.
std::vector<Token> spelled_as_infill_ends(const Vocabulary& vocabulary);

/// Appends the first kind to the tokens that the files name, and drops repeats.
void complete_end_tokens(Definition& definition);

}  // namespace ferrule::tokenizer
