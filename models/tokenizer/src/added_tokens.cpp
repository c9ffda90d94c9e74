#include "added_tokens.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

/// Each place in a text is compared with at most this many bytes.
constexpr size_t kLongestToken = 1'024;
constexpr size_t kMostNodes = 4'000'000;

uint64_t edge(uint64_t node, char byte) { return node << 8 | static_cast<uint8_t>(byte); }

}  // namespace

void AddedTokens::add(std::string_view spelling, const AddedToken& token) {
  if (spelling.empty()) return;
  if (find_invalid_utf8(spelling)) refuse("the added token {} is not UTF-8", token.token);
  if (spelling.size() > kLongestToken) {
    refuse("the added token {} has {} bytes, and the limit is {}", token.token, spelling.size(),
           kLongestToken);
  }
  if (nodes_.size() > kMostNodes) refuse("the added tokens have more than {} bytes", kMostNodes);
  first_bytes_.set(static_cast<uint8_t>(spelling[0]));
  uint32_t node = 0;
  for (const char byte : spelling) {
    const auto [child, is_new] = edges_.try_emplace(edge(node, byte), nodes_.size());
    if (is_new) nodes_.emplace_back();
    node = child->second;
  }
  nodes_[node] = token;
}

std::pair<const AddedToken*, size_t> AddedTokens::longest_prefix(std::string_view text) const {
  std::pair<const AddedToken*, size_t> longest{nullptr, 0};
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return longest;
  uint32_t node = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const auto child = edges_.find(edge(node, text[index]));
    if (child == edges_.end()) break;
    node = child->second;
    if (nodes_[node].token != kNoToken) longest = {&nodes_[node], index + 1};
  }
  return longest;
}

void AddedTokens::extract(Piece piece, const PlainTokens& plain, std::vector<Token>& tokens,
                          const PieceSink& sink) const {
  const std::string_view text = piece.text;
  size_t consumed = 0;
  for (size_t offset = 0; offset < text.size();) {
    const auto [found, size] = longest_prefix(text.substr(offset));
    const size_t begin = offset;
    offset += found ? size : 1;
    if (!found || (found->special && plain.special)) continue;
    if (std::ranges::count(plain.others, found->token) != 0) continue;
    if (found->single_word && (ends_with_word_character(text.substr(0, begin)) ||
                               starts_with_word_character(text.substr(offset)))) {
      continue;
    }
    if (begin > consumed) {
      std::string_view before = text.substr(consumed, begin - consumed);
      if (found->strips_left) before.remove_suffix(trailing_whitespace(before));
      if (!before.empty()) sink(piece.narrowed(before));
    }
    tokens.push_back(found->token);
    consumed = std::max(consumed, offset);
    if (found->strips_right) consumed += leading_whitespace(text.substr(consumed));
  }
  if (consumed < text.size()) sink(piece.narrowed(text.substr(consumed)));
}

}  // namespace ferrule::tokenizer
