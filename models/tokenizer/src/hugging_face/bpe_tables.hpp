#pragma once

#include "base/json.hpp"

namespace ferrule::tokenizer {

/// Many short strings in one allocation.
class TextList {
 public:
  void push_back(std::string_view text) { ends_.push_back(characters_.append(text).size()); }
  size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t index) const {
    const size_t begin = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(characters_).substr(begin, ends_[index] - begin);
  }

 private:
  std::string characters_;
  std::vector<size_t> ends_;
};

/// The bulk of a tokenizer.json, model.vocab and model.merges.
struct BpeTables {
  TextList spellings;
  std::vector<int64_t> ids;
  /// The left and the right part of each merge, in turn.
  TextList merge_parts;
};

inline constexpr size_t kLargestFile = 256'000'000;

/// Streams those two into the tables, and leaves them empty in the tree.
Json read_tokenizer_tree(const std::string& path, BpeTables& tables);

}  // namespace ferrule::tokenizer
