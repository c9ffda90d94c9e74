#include <algorithm>

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

template <Case kCase>
Value case_method(const Value& self, Arguments& /*arguments*/) {
  return change_case(self.text(), kCase);
}

template <Case kCase>
Value has_case_method(const Value& self, Arguments& /*arguments*/) {
  return has_case(self.text().view(), kCase);
}

template <bool (*kTest)(int32_t)>
Value all_characters(const Value& self, Arguments& /*arguments*/) {
  bool all = self.truthy();
  for_each_character(self.text().view(),
                     [&](int32_t code_point, size_t, size_t) { all = all && kTest(code_point); });
  return all;
}

bool is_alphanumeric(int32_t code_point) { return is_letter(code_point) || is_number(code_point); }

/// Python counts some signs such as ² as digits, by a table that utf8proc lacks.
bool is_digit(int32_t code_point) {
  if (is_decimal(code_point) || !is_number(code_point)) return is_decimal(code_point);
  refuse("isdigit of U+{:04X} is not supported", code_point);
}

template <Side kSide>
Value strip_method(const Value& self, Arguments& arguments) {
  return strip(self.text(), kSide, arguments.take("chars", None{}).text_or_none());
}

template <Side kSide>
Value pad_method(const Value& self, Arguments& arguments) {
  const int64_t width = arguments.take("width").integer();
  return pad(self.text(), kSide, width, arguments.take("fillchar", Text(" ")).text());
}

Value list_of(Vector<Text> texts) {
  Values items;
  for (Text& text : texts) items.emplace_back(std::move(text));
  return items;
}

template <Side kSide>
Value split_method(const Value& self, Arguments& arguments) {
  const Value separator = arguments.take("sep", None{});
  const int64_t most = arguments.take("maxsplit", -1).integer();
  return list_of(split(self.text(), separator.text_or_none(), most, kSide));
}

size_t find_from(Side side, std::string_view text, std::string_view needle) {
  return side == Side::kLeft ? find_bytes(text, needle) : find_last(text, needle);
}

template <Side kSide>
Value partition_method(const Value& self, Arguments& arguments) {
  const Text& text = self.text();
  const Value separator = arguments.take("sep");
  if (separator.text().empty()) refuse("cannot split at an empty separator");
  size_t found = find_from(kSide, text.view(), separator.text().view());
  const size_t size = found == Text::kEnd ? 0 : separator.text().size();
  if (found == Text::kEnd) found = kSide == Side::kLeft ? text.size() : 0;
  return {Values{text.part(0, found), text.part(found, size), text.part(found + size)},
          ListKind::kTuple};
}

/// What a search's optional start and end leave of a string.
struct Window {
  Value text;
  int64_t start = 0;
  /// The start lies past the end, where not even an empty string is found.
  bool inverted = false;
};

Window take_window(const Value& self, Arguments& arguments) {
  const Value start = arguments.take("start", None{});
  const Value end = arguments.take("end", None{});
  if (start.is<None>() && end.is<None>()) return {self};
  const auto size = static_cast<int64_t>(length(self));
  const auto index = [&](const Value& given, int64_t otherwise) {
    if (given.is<None>()) return otherwise;
    return given.integer() < 0 ? std::max<int64_t>(0, given.integer() + size) : given.integer();
  };
  return {get_slice(self, start, end, None{}), index(start, 0),
          index(start, 0) > std::min(size, index(end, size))};
}

template <Side kSide, bool kRequired>
Value find_substring(const Value& self, Arguments& arguments) {
  const Value needle = arguments.take("sub");
  const Window window = take_window(self, arguments);
  const std::string_view text = window.text.text().view();
  const size_t found = find_from(kSide, text, needle.text().view());
  if (found != Text::kEnd && !window.inverted) {
    return window.start + count_characters(text.substr(0, found));
  }
  if (kRequired) refuse("index: {} is not in the string", in_quotes(needle.text().view()));
  return -1;
}

Value count_substrings(const Value& self, Arguments& arguments) {
  const Value needle = arguments.take("sub");
  const Window window = take_window(self, arguments);
  if (needle.text().empty()) return window.inverted ? 0 : length(window.text) + 1;
  return split(window.text.text(), &needle.text(), -1, Side::kLeft).size() - 1;
}

bool has_affix(Side side, const Value& text, const Value& affix) {
  Budget::scan(affix.text().size());
  return side == Side::kLeft ? text.text().view().starts_with(affix.text().view())
                             : text.text().view().ends_with(affix.text().view());
}

template <Side kSide>
Value affix_method(const Value& self, Arguments& arguments) {
  const Value given = arguments.take("affix");
  const Window window = take_window(self, arguments);
  const auto matches = [&](const Value& affix) {
    return has_affix(kSide, window.text, affix) && !window.inverted;
  };
  if (!given.list() || !given.list()->is_tuple()) return matches(given);
  return std::ranges::any_of(given.list()->items, matches);
}

template <Side kSide>
Value remove_affix(const Value& self, Arguments& arguments) {
  const Value affix = arguments.take("affix");
  if (!has_affix(kSide, self, affix)) return self;
  const size_t size = affix.text().size();
  return self.text().part(kSide == Side::kLeft ? size : 0, self.text().size() - size);
}

Value join_method(const Value& self, Arguments& arguments) {
  Text text;
  const Values items = items_of(arguments.take("iterable"));
  for (const Value& item : items) {
    if (&item != items.data()) text.append(self.text());
    text.append(item.text());
  }
  return text;
}

Value replace_method(const Value& self, Arguments& arguments) {
  const Value old = arguments.take("old");
  const Value with = arguments.take("new");
  return replace(self.text(), old.text(), with.text(), arguments.take("count", -1).integer());
}

Value splitlines_method(const Value& self, Arguments& arguments) {
  return list_of(split_lines(self.text(), arguments.take("keepends", false).truthy()));
}

Value zfill_method(const Value& self, Arguments& arguments) {
  const size_t sign = self.text().view().find_first_of("+-") == 0 ? 1 : 0;
  const int64_t width = std::max<int64_t>(0, arguments.take("width").integer()) - sign;
  return self.text().part(0, sign).append(
      pad(self.text().part(sign), Side::kLeft, width, Text("0")));
}

Value isascii_method(const Value& self, Arguments& /*arguments*/) {
  return length(self) == self.text().size();
}

const Routines kStringMethods{
    {"capitalize", case_method<Case::kCapitalized>},
    {"casefold", nullptr},
    {"center", pad_method<Side::kBoth>},
    {"count", count_substrings},
    {"encode", nullptr},
    {"endswith", affix_method<Side::kRight>},
    {"expandtabs", nullptr},
    {"find", find_substring<Side::kLeft, false>},
    {"format", format_with_braces},
    {"format_map", nullptr},
    {"index", find_substring<Side::kLeft, true>},
    {"isalnum", all_characters<is_alphanumeric>},
    {"isalpha", all_characters<is_letter>},
    {"isascii", isascii_method},
    {"isdecimal", all_characters<is_decimal>},
    {"isdigit", all_characters<is_digit>},
    {"isidentifier", nullptr},
    {"islower", has_case_method<Case::kLower>},
    {"isnumeric", nullptr},
    {"isprintable", nullptr},
    {"isspace", all_characters<is_space>},
    {"istitle", nullptr},
    {"isupper", has_case_method<Case::kUpper>},
    {"join", join_method},
    {"ljust", pad_method<Side::kRight>},
    {"lower", case_method<Case::kLower>},
    {"lstrip", strip_method<Side::kLeft>},
    {"maketrans", nullptr},
    {"partition", partition_method<Side::kLeft>},
    {"removeprefix", remove_affix<Side::kLeft>},
    {"removesuffix", remove_affix<Side::kRight>},
    {"replace", replace_method},
    {"rfind", find_substring<Side::kRight, false>},
    {"rindex", find_substring<Side::kRight, true>},
    {"rjust", pad_method<Side::kLeft>},
    {"rpartition", partition_method<Side::kRight>},
    {"rsplit", split_method<Side::kRight>},
    {"rstrip", strip_method<Side::kRight>},
    {"split", split_method<Side::kLeft>},
    {"splitlines", splitlines_method},
    {"startswith", affix_method<Side::kLeft>},
    {"strip", strip_method<Side::kBoth>},
    {"swapcase", nullptr},
    {"title", case_method<Case::kTitle>},
    {"translate", nullptr},
    {"upper", case_method<Case::kUpper>},
    {"zfill", zfill_method},
};

Value copy_method(const Value& self, Arguments& /*arguments*/) { return self; }

Value count_items(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  return std::ranges::count_if(self.list()->items,
                               [&](const Value& item) { return equal(item, wanted); });
}

Value index_of_item(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  const Values& items = self.list()->items;
  for (size_t index = 0; index < items.size(); ++index) {
    if (equal(items[index], wanted)) return index;
  }
  refuse("index: the value is not in the list");
}

template <ListKind kKind>
Value view_method(const Value& self, Arguments& /*arguments*/) {
  return dict_view(self, kKind);
}

Value get_method(const Value& self, Arguments& arguments) {
  const Value key = arguments.take("key");
  if (!is_hashable(key)) key.refuse_as("a key");
  const Value otherwise = arguments.take("default", None{});
  const Value* found = find_entry(self.dict()->entries, key);
  return found ? *found : otherwise;
}

Value fromkeys_method(const Value& /*self*/, Arguments& arguments) {
  const Values keys = items_of(arguments.take("iterable"));
  const Value value = arguments.take("value", None{});
  Entries entries;
  for (const Value& key : keys) set_entry(entries, key, value);
  return entries;
}

// In these, a null routine is one that would change its value.
const Routines kListMethods{
    {"append", nullptr},      {"clear", nullptr},   {"copy", copy_method}, {"count", count_items},
    {"extend", nullptr},      {"insert", nullptr},  {"pop", nullptr},      {"remove", nullptr},
    {"index", index_of_item}, {"reverse", nullptr}, {"sort", nullptr},
};
const Routines kTupleMethods{{"count", count_items}, {"index", index_of_item}};
const Routines kDictMethods{
    {"clear", nullptr},
    {"copy", copy_method},
    {"fromkeys", fromkeys_method},
    {"get", get_method},
    {"items", view_method<ListKind::kItems>},
    {"keys", view_method<ListKind::kKeys>},
    {"pop", nullptr},
    {"popitem", nullptr},
    {"setdefault", nullptr},
    {"update", nullptr},
    {"values", view_method<ListKind::kValues>},
};

const Routines* methods_of(const Value& value) {
  if (value.string()) return &kStringMethods;
  if (value.dict()) return &kDictMethods;
  if (!value.list() || !value.list()->has_indices()) return nullptr;
  return value.list()->kind == ListKind::kList ? &kListMethods : &kTupleMethods;
}

/// What Python has on numbers and ranges, and so is not undefined.
bool is_rare_attribute(const Value& value, std::string_view name) {
  constexpr std::string_view kOfNumbers[] = {"real",      "imag",       "numerator",  "denominator",
                                             "conjugate", "bit_length", "is_integer", "hex"};
  if (value.is_number()) return std::ranges::count(kOfNumbers, name) != 0;
  return value.type() == "range" && (name == "start" || name == "stop" || name == "step");
}

}  // namespace

std::optional<Value> find_method(const Value& value, const Value& name) {
  const std::string_view word = name.text().view();
  if (is_rare_attribute(value, word)) refuse("{}.{} is not supported", value.type(), word);
  if (value.list() && value.list()->kind == ListKind::kGroup) {
    if (word == "grouper" || word == "list") return value.list()->items[word == "list" ? 1 : 0];
  }
  const Routines* methods = methods_of(value);
  if (methods == nullptr) return {};
  const auto found = methods->find(word);
  if (found == methods->end()) return {};
  if (found->second == nullptr && !value.string()) return Value::undefined(name, true);
  return make_function(
      [&method = *found](const Value& self, Arguments& arguments) {
        if (method.second == nullptr) refuse("the method {} is not supported", method.first);
        Value result = method.second(self, arguments);
        if (self.is_markup() && !result.is_number()) {
          refuse("the method {} of a safe string is not supported", method.first);
        }
        return result;
      },
      value);
}

}  // namespace ferrule::jinja
