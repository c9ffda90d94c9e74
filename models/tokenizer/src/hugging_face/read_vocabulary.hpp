#pragma once

#include "hugging_face/bpe_tables.hpp"
#include "hugging_face/side_files.hpp"

namespace ferrule::tokenizer {

/// Fills in the vocabulary and the added tokens, from a tokenizer.json and the files beside it. The
/// definition has its normalizers.
void read_vocabulary(const Field& root, const BpeTables& tables, const SideTokens& side,
                     Definition& definition);

}  // namespace ferrule::tokenizer
