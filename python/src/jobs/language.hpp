#pragma once

#include "binding/parts.hpp"
#include "ferrule/generation.hpp"

namespace ferrule::python {

struct LanguageModel {
  language::Model model;
  Tokenizer tokenizer;
};

/// An adapter's folder or Hugging Face name, as the options of C++ take it.
inline std::string adapter_path(const std::string& given) {
  return given.empty() ? given : model_path(given);
}

}  // namespace ferrule::python
