#include "json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "bpe.hpp"
#include "io/json.hpp"
#include "io/text_file.hpp"
#include "refuse.hpp"

namespace ferrule::tokenizer {
namespace {

using Type = Json::Type;

constexpr uintmax_t kLargestFile = 256'000'000;

void expect(const Json& value, Type type, std::string_view description) {
  if (value.type == type) return;
  refuse("{} must be {}", value.place.empty() ? "the top level" : value.place, description);
}

/// Every value below holds a copy of its place, so a long one is cut short.
std::string place_within(const Json& parent, std::string_view step) {
  constexpr size_t kLongestPlace = 100;
  std::string place = parent.place + std::string(step.substr(0, kLongestPlace + 1));
  return place.size() > kLongestPlace ? place.substr(0, kLongestPlace) + "..." : place;
}

std::string place_of(const Json& object, std::string_view key) {
  const bool is_plain =
      std::ranges::all_of(key, [](char byte) { return byte > ' ' && byte < 0x7F; });
  return place_within(object, (object.place.empty() ? "" : ".") +
                                  (is_plain && !key.empty() ? std::string(key) : in_quotes(key)));
}

/// Of the members with one key, keeps the last, as Python does.
void drop_repeated(std::vector<Json>& members) {
  std::set<std::string> seen;
  const auto kept = std::remove_if(members.rbegin(), members.rend(), [&](const Json& member) {
    return !seen.insert(member.key).second;
  });
  members.erase(members.begin(), kept.base());
}

/// Builds the tree, except that the vocabulary and the merges go straight into their tables.
class Builder final : public nlohmann::json::json_sax_t {
 public:
  explicit Builder(BpeTables* tables) : tables_(tables) {}

  Json take() { return std::move(root_); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add_number(Type::kBoolean, value); }
  bool number_integer(int64_t value) override { return add_number(Type::kInteger, value); }
  bool number_unsigned(uint64_t value) override { return add_number(Type::kInteger, value); }
  bool number_float(double value, const std::string&) override {
    return add_number(Type::kReal, value);
  }
  bool binary(binary_t&) override { return false; }

  bool string(std::string& text) override {
    if (table_ == Table::kMergePair) {
      add_merge_part(text);
    } else if (table_ == Table::kMerges) {
      const auto [left, right] = split_merge(text);
      add_merge_part(left);
      add_merge_part(right);
    } else {
      add({.type = Type::kText, .characters = text});
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(size_t) override { return open(Type::kObject); }
  bool end_object() override {
    drop_repeated(open_.back()->children);
    return close();
  }

  bool start_array(size_t) override {
    if (table_ != Table::kMerges) return open(Type::kArray);
    table_ = Table::kMergePair;
    pair_start_ = tables_->merge_parts.size();
    return true;
  }

  bool end_array() override {
    if (table_ != Table::kMergePair) return close();
    if (tables_->merge_parts.size() != pair_start_ + 2) {
      refuse("merge {} is not a pair of tokens", pair_start_ / 2);
    }
    table_ = Table::kMerges;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    refuse("not valid JSON; is the download complete? ({})", detail::json_fault(error));
  }

 private:
  enum class Table { kNone, kVocabulary, kMerges, kMergePair };
  static constexpr size_t kDeepestNesting = 64;
  static constexpr size_t kMostValues = 2'000'000;
  static constexpr double kLargestInteger = 0x1p53;

  void add_merge_part(std::string_view part) {
    tables_->merge_parts.push_back(part);
    check_merge_count(tables_->merge_parts.size() / 2);
  }

  bool add_number(Type type, double number) {
    if (std::abs(number) > kLargestInteger) type = Type::kReal;
    if (table_ != Table::kVocabulary || type != Type::kInteger) {
      return add({.type = type, .number = number});
    }
    tables_->spellings.push_back(key_);
    tables_->ids.push_back(static_cast<int64_t>(number));
    check_token_count(tables_->ids.size());
    return true;
  }

  bool add(Json value) {
    if (table_ == Table::kVocabulary) refuse("the id of {} must be an integer", in_quotes(key_));
    if (table_ != Table::kNone) refuse("model.merges must hold texts or pairs of texts");
    if (++values_ > kMostValues) refuse("it holds more than {} values", kMostValues);
    if (open_.empty()) {
      root_ = std::move(value);
      return true;
    }
    Json& parent = *open_.back();
    if (parent.type == Type::kObject) {
      value.key = key_;
      value.place = place_of(parent, key_);
    } else {
      value.place = place_within(parent, fmt::format("[{}]", parent.children.size()));
    }
    parent.children.push_back(std::move(value));
    return true;
  }

  bool open(Type type) {
    if (open_.size() == kDeepestNesting) refuse("values nest more than {} deep", kDeepestNesting);
    add({.type = type});
    open_.push_back(open_.empty() ? &root_ : &open_.back()->children.back());
    const std::string& place = open_.back()->place;
    if (tables_ && type == Type::kObject && place == "model.vocab") table_ = Table::kVocabulary;
    if (tables_ && type == Type::kArray && place == "model.merges") table_ = Table::kMerges;
    if (table_ != Table::kNone && !tables_read_.insert(table_).second) {
      refuse("{} appears twice", place);
    }
    return true;
  }

  bool close() {
    open_.pop_back();
    table_ = Table::kNone;
    return true;
  }

  BpeTables* tables_;
  Table table_ = Table::kNone;
  std::set<Table> tables_read_;
  size_t pair_start_ = 0;
  size_t values_ = 0;
  Json root_;
  std::vector<Json*> open_;
  std::string key_;
};

}  // namespace

bool Json::boolean() const {
  expect(*this, Type::kBoolean, "true or false");
  return number != 0;
}

int64_t Json::integer() const {
  expect(*this, Type::kInteger, "an integer");
  return static_cast<int64_t>(number);
}

const std::string& Json::text() const {
  expect(*this, Type::kText, "a text");
  return characters;
}

const std::vector<Json>& Json::elements() const {
  expect(*this, Type::kArray, "an array");
  return children;
}

const std::vector<Json>& Json::members() const {
  expect(*this, Type::kObject, "an object");
  return children;
}

bool Json::contains(std::string_view name) const {
  return std::ranges::count(members(), name, &Json::key) > 0;
}

const Json* Json::find(std::string_view name) const {
  const auto member = std::ranges::find(members(), name, &Json::key);
  return member == children.end() || member->type == Type::kNull ? nullptr : &*member;
}

const Json& Json::at(std::string_view name) const {
  const Json* member = find(name);
  if (!member) refuse("{} is missing", place_of(*this, name));
  return *member;
}

bool Json::flag(std::string_view name, bool otherwise) const {
  const Json* member = find(name);
  return member ? member->boolean() : otherwise;
}

void Json::allow_only(std::initializer_list<std::string_view> names) const {
  for (const Json& member : members()) {
    if (member.type != Type::kNull && std::ranges::count(names, member.key) == 0) {
      member.refuse_as_unsupported();
    }
  }
}

void Json::refuse_as_unsupported() const {
  if (type == Type::kText) refuse("{} is {}, which is not supported", place, in_quotes(characters));
  if (type == Type::kInteger || type == Type::kReal) {
    refuse("{} is {}, which is not supported", place, number);
  }
  refuse("{} is not supported", place);
}

std::string read_text_file(const std::string& path) {
  return detail::read_text_file(path, kLargestFile);
}

Json read_json(const std::string& path, BpeTables* tables) {
  std::ifstream file = detail::open_text_file(path, kLargestFile);
  Builder builder(tables);
  nlohmann::json::sax_parse(file, &builder);
  return builder.take();
}

}  // namespace ferrule::tokenizer
