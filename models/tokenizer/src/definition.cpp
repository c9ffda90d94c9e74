#include "definition.hpp"

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {

std::string Definition::normalize(std::string_view text, GrowthLimit& growth) const {
  std::string normalized(text);
  for (size_t step = 0; step < normalizers.size(); ++step) {
    normalized = normalizers[step](normalized);
    growth.count(step, normalized.size());
  }
  return normalized;
}

void Definition::add_end_token(int64_t id, std::string_view source) {
  constexpr size_t kMost = 1'024;
  if (end_tokens.size() >= kMost) refuse("{} is past the limit of {} end tokens", source, kMost);
  if (const std::optional<Token> token = vocabulary.if_present(id)) end_tokens.push_back(*token);
}

void Definition::set_chat_template(std::string_view jinja) {
  constexpr size_t kLongest = 1'000'000;
  if (jinja.size() > kLongest) {
    refuse("the chat template has {} bytes, and the limit is {}", jinja.size(), kLongest);
  }
  if (const std::optional<size_t> offset = find_invalid_utf8(jinja)) {
    refuse("the chat template is not UTF-8 at byte {}", *offset);
  }
  chat_template = jinja;
}

}  // namespace ferrule::tokenizer
