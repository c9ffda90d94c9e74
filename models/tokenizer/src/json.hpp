#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::tokenizer {

/// A JSON value that knows its place in its file. Reading it as another type is an InputError.
struct Json {
  enum class Type { kNull, kBoolean, kInteger, kReal, kText, kArray, kObject };

  Type type = Type::kNull;
  /// Such as "model.type".
  std::string place;
  /// Its key, if it is a member of an object.
  std::string key;
  std::string characters;
  double number = 0;
  std::vector<Json> children;

  bool is_zero() const { return (type == Type::kInteger || type == Type::kReal) && number == 0; }
  bool boolean() const;
  int64_t integer() const;
  const std::string& text() const;
  const std::vector<Json>& elements() const;
  const std::vector<Json>& members() const;

  /// Whether the member is there, even as null.
  bool contains(std::string_view name) const;
  /// Nothing for a member that is missing or null.
  const Json* find(std::string_view name) const;
  const Json& at(std::string_view name) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  /// Refuses every other member.
  void allow_only(std::initializer_list<std::string_view> names) const;
  [[noreturn]] void refuse_as_unsupported() const;
};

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

/// The bulk of a tokenizer.json, model.vocab and model.merges, which its tree leaves empty.
struct BpeTables {
  TextList spellings;
  std::vector<int64_t> ids;
  /// The left and the right part of each merge, in turn.
  TextList merge_parts;
};

std::string read_text_file(const std::string& path);
Json read_json(const std::string& path, BpeTables* tables = nullptr);

}  // namespace ferrule::tokenizer
