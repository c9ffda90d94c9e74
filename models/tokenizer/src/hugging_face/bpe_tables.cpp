#include "hugging_face/bpe_tables.hpp"

#include <set>

#include "base/refuse.hpp"
#include "bpe.hpp"

namespace ferrule::tokenizer {
namespace {

class TableBuilder final : public JsonBuilder {
 public:
  explicit TableBuilder(BpeTables& tables) : tables_(tables) {}

  bool key(std::string& name) override {
    if (levels_.size() == 2 && is_in("") && (name == "vocab" || name == "merges") &&
        !tables_read_.insert(name).second) {
      refuse("model.{} appears twice", name);
    }
    return JsonBuilder::key(name);
  }

 private:
  /// Whether the parser is within the model, and there directly within a table if one is named.
  bool is_in(std::string_view table) const {
    const auto at = [&](size_t level, std::string_view name) {
      return !levels_[level].keys.empty() && levels_[level].keys.back() == name;
    };
    return at(0, "model") && (table.empty() || (levels_.size() == 3 && at(1, table)));
  }

  bool add(Json value) override {
    if (levels_.size() != 3) return JsonBuilder::add(std::move(value));
    std::vector<std::string>& keys = levels_.back().keys;
    if (is_in("vocab") && !keys.empty()) {
      if (!value.is_number_integer()) refuse("the id of {} must be an integer", in_quotes(keys[0]));
      tables_.spellings.push_back(keys[0]);
      tables_.ids.push_back(value);
      check_token_count(tables_.ids.size());
      keys.clear();
    } else if (is_in("merges") && keys.empty()) {
      add_merge(value);
    } else {
      JsonBuilder::add(std::move(value));
    }
    return true;
  }

  void add_merge(const Json& merge) {
    const auto text = [](const Json& value) -> std::string_view {
      if (!value.is_string()) refuse("model.merges must hold texts or pairs of texts");
      return value.get_ref<const std::string&>();
    };
    TextList& parts = tables_.merge_parts;
    if (merge.is_array() && merge.size() != 2) {
      refuse("merge {} is not a pair of tokens", parts.size() / 2);
    }
    const auto [left, right] =
        merge.is_array() ? std::pair(text(merge[0]), text(merge[1])) : split_merge(text(merge));
    parts.push_back(left);
    parts.push_back(right);
    check_merge_count(parts.size() / 2);
    values_ -= merge.is_array() ? 2 : 0;
  }

  BpeTables& tables_;
  std::set<std::string> tables_read_;
};

}  // namespace

Json read_tokenizer_tree(const std::string& path, BpeTables& tables) {
  return read_json(path, kLargestFile, TableBuilder(tables));
}

}  // namespace ferrule::tokenizer
