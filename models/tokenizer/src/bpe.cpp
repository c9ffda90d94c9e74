#include "bpe.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {

void check_merge_count(size_t count) {
  constexpr size_t kMostMerges = 8'000'000;
  if (count > kMostMerges) refuse("there are more than {} merges", kMostMerges);
}

MergeTable::MergeTable(size_t capacity) {
  check_merge_count(capacity);
  slots_.resize(capacity + capacity / 2 + 1);
}

void MergeTable::add(const Vocabulary& vocabulary, std::string_view left, std::string_view right) {
  const auto token_of = [&](std::string_view spelling) {
    const Token token = vocabulary.find(spelling);
    if (token == kNoToken) {
      refuse("merge {} joins {} and {}, but {} is not in the vocabulary", count_, in_quotes(left),
             in_quotes(right), in_quotes(spelling));
    }
    return token;
  };
  const Merge merge{token_of(left), token_of(right), token_of(std::string(left).append(right)),
                    count_};
  slots_[slot_of(merge.left, merge.right)] = merge;
  ++count_;
}

size_t MergeTable::slot_of(Token left, Token right) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  uint64_t hash = (static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right)) * kGoldenRatio;
  hash = (hash ^ hash >> 32) * kGoldenRatio;
  size_t slot = (hash >> 32) * slots_.size() >> 32;
  while (slots_[slot].joined != kNoToken &&
         (slots_[slot].left != left || slots_[slot].right != right)) {
    if (++slot == slots_.size()) slot = 0;
  }
  return slot;
}

std::pair<std::string_view, std::string_view> split_merge(std::string_view merge) {
  const size_t space = merge.find(' ', 1);
  if (space == std::string_view::npos) {
    refuse("the merge {} is not two tokens with a space between them", in_quotes(merge));
  }
  return {merge.substr(0, space), merge.substr(space + 1)};
}

std::vector<Token> find_byte_tokens(const Vocabulary& vocabulary) {
  std::vector<Token> tokens(256);
  for (size_t byte = 0; byte < tokens.size(); ++byte) {
    tokens[byte] = vocabulary.find(fmt::format("<0x{:02X}>", byte));
  }
  return tokens;
}

template <class Append>
void WordEncoder::spell_unknown(std::string_view character, bool& after_unknown,
                                const Append& append) const {
  const auto token_of = [&](char byte) { return bpe_.byte_tokens[static_cast<uint8_t>(byte)]; };
  if (!bpe_.byte_tokens.empty() && std::ranges::count(character, kNoToken, token_of) == 0) {
    for (const char byte : character) append(token_of(byte));
    after_unknown = false;
  } else if (bpe_.unknown != kNoToken) {
    if (!after_unknown || !bpe_.fuse_unknown) append(bpe_.unknown);
    after_unknown = true;
  }
}

void WordEncoder::encode(std::string_view word, std::vector<Token>& tokens) {
  if (bpe_.ignore_merges) {
    if (const Token token = vocabulary_.find_plain(word); token != kNoToken) {
      tokens.push_back(token);
      return;
    }
  }
  if (word.size() > INT32_MAX) refuse("a word of {} bytes is too long", word.size());
  word_ = word;
  split_into_characters();
  if (symbols_.empty()) return;
  merge_all();
  bool after_unknown = false;
  for (int32_t index = 0; index >= 0; index = symbols_[index].next) {
    const Symbol& symbol = symbols_[index];
    if (symbol.token == kNoToken) {
      spell_unknown(word.substr(symbol.offset, symbol.size), after_unknown,
                    [&](Token token) { tokens.push_back(token); });
    } else {
      tokens.push_back(symbol.token);
      after_unknown = false;
    }
  }
}

void WordEncoder::split_into_characters() {
  symbols_.clear();
  bool after_unknown = false;
  for (uint32_t offset = 0; offset < word_.size();) {
    const auto size = static_cast<uint32_t>(character_size(word_, offset));
    const std::string_view character = word_.substr(offset, size);
    const auto append = [&](Token token) {
      const auto index = static_cast<int32_t>(symbols_.size());
      symbols_.push_back({token, index - 1, index + 1, offset, size});
    };
    const Token token = vocabulary_.find_plain(character);
    // SentencePiece joins text, so a character without a token may still become part of one.
    if (token != kNoToken || !bpe_.scores.empty()) {
      append(token);
      after_unknown = false;
    } else {
      spell_unknown(character, after_unknown, append);
    }
    offset += size;
  }
  if (!symbols_.empty()) symbols_.back().next = -1;
}

WordEncoder::Candidate WordEncoder::candidate_at(int32_t left) const {
  if (left < 0 || symbols_[left].size == 0 || symbols_[left].next < 0) return {0, left, kNoToken};
  const Symbol& first = symbols_[left];
  const Symbol& second = symbols_[first.next];
  if (bpe_.scores.empty()) {
    const MergeTable::Merge& merge = bpe_.merges.find(first.token, second.token);
    return {-static_cast<double>(merge.rank), left, merge.joined};
  }
  const Token joined = vocabulary_.find_plain(word_.substr(first.offset, first.size + second.size));
  return {joined == kNoToken ? 0 : bpe_.scores[joined], left, joined};
}

void WordEncoder::consider(int32_t left) {
  const Candidate candidate = candidate_at(left);
  if (candidate.joined == kNoToken) return;
  heap_.push_back(candidate);
  std::push_heap(heap_.begin(), heap_.end());
}

void WordEncoder::merge_all() {
  for (size_t left = 0; left + 1 < symbols_.size(); ++left) consider(left);
  while (!heap_.empty()) {
    std::pop_heap(heap_.begin(), heap_.end());
    const Candidate best = heap_.back();
    heap_.pop_back();
    const bool outdated = candidate_at(best.left).joined != best.joined;
    if (outdated) continue;
    Symbol& first = symbols_[best.left];
    Symbol& second = symbols_[first.next];
    first.token = best.joined;
    first.size += second.size;
    first.next = second.next;
    second.size = 0;
    if (first.next >= 0) symbols_[first.next].previous = best.left;
    consider(first.previous);
    consider(best.left);
  }
}

}  // namespace ferrule::tokenizer
