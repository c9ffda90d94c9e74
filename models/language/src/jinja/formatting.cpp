#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

/// How one value is laid out, in either of Python's two notations.
struct Layout {
  Text fill{" "};
  /// One of <>^, or = for between the sign and the digits. 0: by the value's type.
  char align = 0;
  /// What a number that is not negative starts with.
  std::string_view sign;
  int64_t width = 0;
  std::optional<int64_t> precision;
  char type = 0;
};

/// Takes one of these characters from the front, or gives 0.
char take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == Text::kEnd) return 0;
  return std::exchange(text, text.substr(1))[0];
}

int64_t take_count(std::string_view& text) {
  int64_t count = 0;
  while (const char digit = take_one_of(text, "0123456789")) {
    count = count * 10 + (digit - '0');
    if (count > 10'000) refuse("a width or a precision above 10000 is not supported");
  }
  return count;
}

void take_sizes(std::string_view& text, Layout& layout) {
  layout.width = take_count(text);
  if (take_one_of(text, ".") != 0) layout.precision = take_count(text);
}

Text aligned(const Text& text, const Layout& layout, char otherwise) {
  const char align = layout.align != 0 ? layout.align : otherwise;
  if (align != '^') {
    return pad(text, align == '<' ? Side::kRight : Side::kLeft, layout.width, layout.fill);
  }
  const auto length = static_cast<int64_t>(count_characters(text.view()));
  const Text left = pad(text, Side::kLeft, (layout.width + length) / 2, layout.fill);
  return pad(left, Side::kRight, layout.width, layout.fill);
}

Text lay_out_text(const Value& text, const Layout& layout) {
  if (!layout.precision) return aligned(text.text(), layout, '<');
  return aligned(get_slice(text, None{}, *layout.precision, None{}).text(), layout, '<');
}

Text lay_out_number(const Value& value, Layout layout) {
  std::string digits;
  if (std::string_view("dxXob").find(layout.type) != Text::kEnd && !layout.precision) {
    digits = fmt::format(fmt::runtime(std::string("{:") + layout.type + "}"), value.integer());
  } else if (std::string_view("feEgG").find(layout.type) != Text::kEnd) {
    digits = fmt::format(fmt::runtime(std::string("{:.{}") + layout.type + "}"), value.number(),
                         layout.precision.value_or(6));
  } else if (layout.type == 0 && !layout.precision) {
    digits = represent(value.is<bool>() ? Value(value.integer()) : value).view();
  } else {
    refuse("this format of a number is not supported");
  }
  Budget::spend(digits.size());
  Text text(digits.starts_with('-') ? "-" : layout.sign);
  if (digits.starts_with('-')) digits.erase(0, 1);
  if (layout.align != '=') return aligned(text.append(digits), layout, '>');
  layout.width -= std::ssize(text);
  return text.append(aligned(Text(digits), layout, '>'));
}

/// Takes what follows a % and its name.
Text convert_percent(std::string_view& rest, const Value& value) {
  Layout layout{.align = '>'};
  std::string flags;
  while (const char flag = take_one_of(rest, "-+ 0")) flags += flag;
  const auto has = [&](char flag) { return flags.find(flag) != Text::kEnd; };
  if (has('-')) layout.align = '<';
  if (has('+') || has(' ')) layout.sign = has('+') ? "+" : " ";
  take_sizes(rest, layout);
  layout.type = take_one_of(rest, "srdixXofeEgG");
  if (layout.type == 0) refuse("the format {} is not supported", in_quotes(rest, 1));
  if (layout.type == 's') return lay_out_text(to_text(value), layout);
  if (layout.type == 'r') return lay_out_text(represent(value), layout);
  if (has('0') && !has('-')) {
    layout.fill = Text("0");
    layout.align = '=';
  }
  if (layout.type == 'i') layout.type = 'd';
  return lay_out_number(layout.type == 'd' ? Value(truncate_number(value)) : value, layout);
}

/// `specification` is what follows the colon.
Text convert_braces(const Text& specification, const Value& value) {
  if (specification.empty()) return to_text(value);
  std::string_view rest = specification.view();
  Layout layout;
  const size_t first = first_character(rest).size;
  const bool has_fill = rest.substr(first, 1).find_first_of("<>^=") == 0;
  if (has_fill) {
    layout.fill = specification.part(0, first);
    rest.remove_prefix(first);
  }
  layout.align = take_one_of(rest, "<>^=");
  const char sign = take_one_of(rest, "+- ");
  if (sign == '+' || sign == ' ') layout.sign = sign == '+' ? "+" : " ";
  if (take_one_of(rest, "0") != 0) {
    if (!has_fill) layout.fill = Text("0");
    if (layout.align == 0 && value.is_number()) layout.align = '=';
  }
  take_sizes(rest, layout);
  layout.type = take_one_of(rest, value.string() ? "s" : "dxXobfeEgG");
  if (!rest.empty()) refuse("the format {} is not supported", in_quotes(specification.view()));
  if (!value.string() && !value.is_number()) value.refuse_as("a string or a number to format");
  return value.string() ? lay_out_text(value, layout) : lay_out_number(value, layout);
}

Value key_of(std::string_view name) {
  const std::optional<int64_t> index = parse_number<int64_t>(name);
  return index && *index >= 0 ? Value(*index) : Value(Text(name));
}

/// Such as `0`, `name`, `name.member` or `[key]`.
Value find_field(std::string_view path, const Value& positional, const Value& named, size_t& next) {
  const auto take_name = [&](const char* ends) {
    const std::string_view name = path.substr(0, path.find_first_of(ends));
    path.remove_prefix(name.size());
    return name;
  };
  const std::string_view first = take_name(".[");
  const Value key = first.empty() ? Value(next++) : key_of(first);
  const bool exists = key.string() ? find_entry(named.dict()->entries, key) != nullptr
                                   : key.integer() < std::ssize(positional.list()->items);
  if (!exists) refuse("format has no argument {}", shortened(represent(key).view()));
  Value value = get_item(key.string() ? named : positional, key);
  while (!path.empty()) {
    if (take_one_of(path, ".") != 0) {
      value = get_attribute(value, Text(take_name(".[")));
      continue;
    }
    const bool opens = take_one_of(path, "[") != 0;
    value = get_item(value, key_of(take_name("]")));
    if (!opens || take_one_of(path, "]") == 0) refuse("a format has a stray bracket");
  }
  return value;
}

}  // namespace

Value format_with_percent(const Value& pattern, const Value& values) {
  if (pattern.is_markup()) refuse("formatting a safe string is not supported");
  const Text& text = pattern.text();
  const bool is_tuple = values.list() != nullptr && values.list()->is_tuple();
  const Values items = is_tuple ? values.list()->items : Values{values};
  Text out;
  size_t used = 0;
  size_t offset = 0;
  for (size_t found = 0; (found = find_bytes(text.view(), "%", offset)) != Text::kEnd;) {
    out.append(text, offset, found - offset);
    std::string_view rest = text.view().substr(found + 1);
    if (take_one_of(rest, "%") != 0) {
      out.append(text, found, 1);
    } else if (const size_t end = rest.starts_with('(') ? rest.find(')') : 0; end != 0) {
      if (end == Text::kEnd || values.dict() == nullptr) refuse("%(name) needs a dict");
      const Value* value = find_entry(values.dict()->entries, Text(rest.substr(1, end - 1)));
      if (value == nullptr) refuse("format has no argument {}", in_quotes(rest.substr(1, end - 1)));
      rest.remove_prefix(end + 1);
      out.append(convert_percent(rest, *value));
    } else {
      if (used == items.size()) refuse("a format has too few arguments");
      out.append(convert_percent(rest, items[used++]));
    }
    offset = text.size() - rest.size();
    Budget::scan(offset - found);
  }
  if (used < items.size() && !values.dict()) refuse("a format has too many arguments");
  return out.append(text, offset);
}

Value format_with_braces(const Value& pattern, Arguments& arguments) {
  const Text& text = pattern.text();
  const std::string_view view = text.view();
  const Value positional = arguments.take_positional();
  const Value named = arguments.take_named();
  Budget::spend(text.size() / 4);
  Text out;
  size_t next = 0;
  size_t offset = 0;
  for (size_t open = 0; (open = view.find_first_of("{}", offset)) != Text::kEnd;) {
    out.append(text, offset, open - offset);
    const size_t close = view.find_first_of("{}", open + 1);
    if (close == open + 1 && view[close] == view[open]) {
      out.append(text, open, 1);
    } else if (close == Text::kEnd || view[open] != '{' || view[close] != '}') {
      refuse("a format with stray or nested braces is not supported");
    } else {
      const Text field = text.part(open + 1, close - open - 1);
      const size_t colon = std::min(field.view().find(':'), field.size());
      const size_t mark = std::min(field.view().find('!'), colon);
      Value value = find_field(field.view().substr(0, mark), positional, named, next);
      if (const std::string_view how = field.view().substr(mark, colon - mark); !how.empty()) {
        if (how != "!r" && how != "!s") refuse("the format {} is not supported", in_quotes(how));
        value = how == "!r" ? represent(value) : to_text(value);
      }
      out.append(convert_braces(field.part(std::min(colon + 1, field.size())), value));
    }
    offset = close + 1;
  }
  return out.append(text, offset);
}

}  // namespace ferrule::jinja
