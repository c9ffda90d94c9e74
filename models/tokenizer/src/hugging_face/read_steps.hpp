#pragma once

#include "definition.hpp"
#include "hugging_face/json_field.hpp"

namespace ferrule::tokenizer {

/// What a step may put into a text at every character. A long one is an InputError.
const std::string& insertion(const Field& value);

/// A long one is an InputError.
Pattern read_regex(const Field& expression);

/// Reads a tokenizer.json's normalizer, pre_tokenizer and decoder.
void read_steps(const Field& root, Definition& definition);

/// Reads its post_processor, and tells whether that says what goes around a text.
bool read_template(const Field& root, Definition& definition);

}  // namespace ferrule::tokenizer
