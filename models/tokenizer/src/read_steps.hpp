#pragma once

#include "definition.hpp"
#include "json.hpp"

namespace ferrule::tokenizer {

/// Reads a tokenizer.json's normalizer, pre_tokenizer and decoder.
void read_steps(const Json& root, Definition& definition);

/// Reads its post_processor, and tells whether that says what goes around a text.
bool read_template(const Json& root, Definition& definition);

}  // namespace ferrule::tokenizer
