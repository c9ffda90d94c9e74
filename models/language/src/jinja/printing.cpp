#include "jinja/printing.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/operators.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

/// fmt has Python's shortest digits and its switch to an exponent, but writes 1 for 1.0.
std::string real_text(double real) {
  if (std::isnan(real)) return "nan";
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".ei") == Text::kEnd ? text + ".0" : text;
}

/// In quotes. `escape` gives a character's spelling, or nothing for one that stands for itself.
template <class Escape>
void append_quoted(Text& out, const Text& text, std::string_view quote, const Escape& escape) {
  out.append(quote);
  size_t copied = 0;
  for_each_character(text.view(), [&](int32_t code_point, size_t offset, size_t size) {
    std::string spelling;
    if (code_point == quote[0] || code_point == '\\') {
      spelling = {'\\', static_cast<char>(code_point)};
    } else if (code_point == '\n' || code_point == '\r' || code_point == '\t') {
      spelling = code_point == '\n' ? "\\n" : code_point == '\r' ? "\\r" : "\\t";
    } else {
      spelling = escape(code_point);
    }
    if (spelling.empty()) return;
    Budget::spend(spelling.size());
    out.append(text, copied, offset - copied).append(spelling, text.origin(offset));
    copied = offset + size;
  });
  out.append(text, copied).append(quote);
}

std::string python_escape(int32_t code_point) {
  if (is_printable(code_point)) return {};
  if (code_point <= 0xFF) return fmt::format("\\x{:02x}", code_point);
  if (code_point <= 0xFFFF) return fmt::format("\\u{:04x}", code_point);
  return fmt::format("\\U{:08x}", code_point);
}

void append_representation(Text& out, const Value& value);

void append_list(Text& out, const Value& value) {
  const List& list = *value.list();
  if (list.kind == ListKind::kRange || list.kind == ListKind::kIterator) {
    refuse("printing a {} is not supported", value.type());
  }
  if (!list.has_indices()) out.append(value.type()).append("(");
  out.append(list.is_tuple() ? "(" : "[");
  for (const Value& item : list.items) {
    if (&item != list.items.data()) out.append(", ");
    append_representation(out, item);
  }
  if (list.is_tuple() && list.items.size() == 1) out.append(",");
  out.append(list.is_tuple() ? ")" : "]");
  if (!list.has_indices()) out.append(")");
}

void append_representation(Text& out, const Value& value) {
  Budget::spend(2);
  if (value.string()) {
    const std::string_view text = value.text().view();
    const bool doubled = text.find('\'') != Text::kEnd && text.find('"') == Text::kEnd;
    if (value.is_markup()) out.append("Markup(");
    append_quoted(out, value.text(), doubled ? "\"" : "'", python_escape);
    if (value.is_markup()) out.append(")");
  } else if (value.list()) {
    append_list(out, value);
  } else if (value.dict()) {
    out.append("{");
    for (const auto& entry : value.dict()->entries) {
      if (&entry != value.dict()->entries.data()) out.append(", ");
      append_representation(out, entry.first);
      append_representation(out.append(": "), entry.second);
    }
    out.append("}");
  } else if (value.is<bool>()) {
    out.append(value.truthy() ? "True" : "False");
  } else if (value.is_number()) {
    out.append(value.is<double>() ? real_text(value.number()) : std::to_string(value.integer()));
  } else if (value.object()) {
    refuse("printing a {} is not supported", value.type());
  } else {
    out.append(value.is<None>() ? "None" : "Undefined");
  }
}

class JsonWriter {
 public:
  explicit JsonWriter(Arguments& arguments) {
    ascii_ = arguments.take("ensure_ascii", false).truthy();
    if (const Value indent = arguments.take("indent", None{}); !indent.is<None>()) {
      indent_ = indent.string() ? indent.text() : Text().repeat(Text(" "), indent.integer());
      comma_ = Text(",");
    }
    if (const Value given = arguments.take("separators", None{}); !given.is<None>()) {
      const Values separators = items_of(given);
      if (separators.size() != 2) refuse("tojson takes two separators");
      comma_ = separators[0].text();
      colon_ = separators[1].text();
    }
    sorts_ = arguments.take("sort_keys", false).truthy();
  }

  void write(Text& out, const Value& value, int level) const {
    Budget::spend(2);
    if (value.string()) {
      write_string(out, value.text());
    } else if (value.list() && value.list()->kind < ListKind::kRange) {
      write_each(out, "[]", value.list()->items, level,
                 [&](const Value& item) { write(out, item, level + 1); });
    } else if (value.dict()) {
      Entries entries = value.dict()->entries;
      if (sorts_) sort_by_key(entries);
      write_each(out, "{}", entries, level, [&](const auto& entry) {
        write_string(out, entry.first.string() ? entry.first.text() : Text(scalar(entry.first)));
        write(out.append(colon_), entry.second, level + 1);
      });
    } else {
      out.append(scalar(value));
    }
  }

 private:
  static std::string scalar(const Value& value) {
    if (value.is<None>()) return "null";
    if (value.is<bool>()) return value.truthy() ? "true" : "false";
    if (value.is_integer()) return std::to_string(value.integer());
    if (!value.is_number()) value.refuse_as("something that tojson can write");
    if (std::isinf(value.number())) return value.number() < 0 ? "-Infinity" : "Infinity";
    return std::isnan(value.number()) ? "NaN" : real_text(value.number());
  }

  void write_string(Text& out, const Text& text) const {
    append_quoted(out, text, "\"", [&](int32_t code_point) -> std::string {
      if (code_point == '\b' || code_point == '\f') return code_point == '\b' ? "\\b" : "\\f";
      if (code_point >= ' ' && (code_point <= '~' || !ascii_)) return {};
      if (code_point <= 0xFFFF) return fmt::format("\\u{:04x}", code_point);
      return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code_point >> 10),
                         0xDC00 + (code_point & 0x3FF));
    });
  }

  template <class Items, class Write>
  void write_each(Text& out, std::string_view brackets, const Items& items, int level,
                  const Write& write_item) const {
    out.append(brackets.substr(0, 1));
    for (const auto& item : items) {
      if (&item != items.data()) out.append(comma_);
      if (indent_) out.append("\n").repeat(*indent_, level + 1);
      write_item(item);
    }
    if (indent_ && !items.empty()) out.append("\n").repeat(*indent_, level);
    out.append(brackets.substr(1));
  }

  bool ascii_;
  bool sorts_;
  std::optional<Text> indent_;
  Text comma_{", "};
  Text colon_{": "};
};

}  // namespace

void print(Text& out, const Value& value) {
  if (value.string()) {
    out.append(value.text());
  } else if (!value.is<Undefined>()) {
    append_representation(out, value);
  }
}

Text to_text(const Value& value) {
  Text text;
  print(text, value);
  return text;
}

Text represent(const Value& value) {
  Text text;
  append_representation(text, value);
  return text;
}

Value to_json(const Value& value, Arguments& arguments) {
  Text text;
  JsonWriter(arguments).write(text, value, 0);
  return text;
}

}  // namespace ferrule::jinja
