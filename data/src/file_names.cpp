#include "file_names.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"
#include "folder.hpp"

namespace ferrule::data {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Part part_named(std::string_view word) {
  if (is_among(word, {"train", "training"})) return Part::train;
  if (is_among(word, {"test", "testing", "t10k"})) return Part::test;
  return is_among(word, {"val", "valid", "validation"}) ? Part::validation : Part::whole;
}

bool names_labels(std::string_view word) {
  return is_among(word, {"y", "label", "labels", "target", "targets"});
}

bool names_samples(std::string_view word) {
  return is_among(word, {"x", "image", "images", "imgs", "features", "data", "samples", "inputs"});
}

// Also takes two words with nothing between them, such as "Xtrain" or "testLabels".
bool take_part_or_role(std::string_view word, NameWords& words) {
  for (size_t cut = 0; cut < word.size(); ++cut) {
    for (const auto& [part, role] : {std::pair(word.substr(0, cut), word.substr(cut)),
                                     std::pair(word.substr(cut), word.substr(0, cut))}) {
      if (!part.empty() && part_named(part) == Part::whole) continue;
      if (!role.empty() && !names_labels(role) && !names_samples(role)) continue;
      if (!part.empty()) words.part = part_named(part);
      words.labels = words.labels || names_labels(role);
      return true;
    }
  }
  return false;
}

}  // namespace

NameWords name_words(const std::string& name) {
  const std::string lower = ascii_lower(name);
  NameWords words;
  for (size_t start = 0, end = 0; start < lower.size(); start = end + 1) {
    end = std::min(lower.find_first_of("-_. ", start), lower.size());
    const std::string word = lower.substr(start, end - start);
    if (is_among(word, {"idx", "idx1", "idx2", "idx3", "idx4", "ubyte"})) {
      words.idx = true;
    } else if (!is_among(word, {"", "gz", "npy", "csv", "tsv", "bin", "set"}) &&
               !take_part_or_role(word, words)) {
      words.rest += word + ' ';
    }
  }
  return words;
}

}  // namespace ferrule::data
