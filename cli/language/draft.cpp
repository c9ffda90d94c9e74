#include "language/draft.hpp"

#include "base/refuse.hpp"
#include "ferrule/placement.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {

language::Model load_draft(const language::Model& model, const Tokenizer& tokenizer,
                           const std::string& path, const language::ModelOptions& options) {
  const Tokenizer own = Tokenizer::open(path);
  // The sizes of one family differ in their padding, and in the names of a few special tokens.
  const auto shared = static_cast<Token>(std::min(own.size(), tokenizer.size()));
  std::vector<Token> different;
  for (Token token = 0; token < shared; ++token) {
    if (own.spelling(token) != tokenizer.spelling(token)) different.push_back(token);
  }
  if (20 * std::ssize(different) > shared) {
    const Token first = different.front();
    refuse("{} has another tokenizer than {}: {} tokens differ, and token {} is {} for {}", path,
           model.path(), different.size(), first, in_quotes(own.spelling(first)),
           in_quotes(tokenizer.spelling(first)));
  }
  const std::optional<language::Placement>& placement = placement_of(model);
  language::Model draft = language::Model::load(
      model.context(), path,
      {.context_length = std::min(model.context_length(), language::plan(path).max_context_length),
       .cache_dtype = options.cache_dtype,
       .reserved_device_bytes = placement ? placement->device_bytes : 0});
  if (const auto& its = placement_of(draft); its && its->is_split()) {
    tell("placement of the draft: {}\n", printable(to_string(*its)));
  }
  return draft;
}

}  // namespace ferrule::cli
