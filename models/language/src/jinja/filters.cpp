#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

/// A number's spelling without the spaces, the plus and the underscores that Python allows.
std::string plain_number(const Text& text) {
  const std::string_view given = strip(text.view(), Side::kBoth);
  const auto is_figure = [&](size_t at) {
    return at < given.size() && is_ascii_alphanumeric(given[at]);
  };
  std::string plain;
  for_each_character(given, [&](int32_t code_point, size_t at, size_t size) {
    if (size > 1 && is_decimal(code_point)) refuse("digits other than 0 to 9 are not supported");
    const bool separates = code_point == '_' && is_figure(at - 1) && is_figure(at + 1);
    const bool is_plus = at == 0 && code_point == '+' && !given.starts_with("+-");
    if (!separates && !is_plus) plain += given.substr(at, size);
  });
  return plain;
}

std::optional<double> real_of(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.number();
  if (!value.string()) return {};
  const std::string plain = plain_number(value.text());
  double real = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), real);
  if (plain.empty() || end != plain.data() + plain.size() || plain.ends_with(')')) return {};
  if (error != std::errc()) refuse("{} is out of the range of numbers", in_quotes(plain));
  return real;
}

Value int_filter(const Value& value, Arguments& arguments) {
  Value otherwise = arguments.take("default", 0);
  const int64_t base = arguments.take("base", 10).integer();
  if (value.is_integer()) return value.integer();
  if (value.string()) {
    if (base < 2 || base > 36) refuse("int: the base {} is not supported", base);
    std::string plain = ascii_lower(plain_number(value.text()));
    const size_t sign = plain.starts_with('-') ? 1 : 0;
    const std::string prefix = plain.substr(sign, 2);
    if ((base == 16 && prefix == "0x") || (base == 8 && prefix == "0o") ||
        (base == 2 && prefix == "0b")) {
      plain.erase(sign, 2);
    }
    int64_t integer = 0;
    const char* last = plain.data() + plain.size();
    const auto [end, error] = std::from_chars(plain.data(), last, integer, static_cast<int>(base));
    if (end == last && error == std::errc()) return integer;
    if (end == last && error == std::errc::result_out_of_range) {
      refuse("integers of more than 64 bits are not supported");
    }
  }
  const std::optional<double> real = real_of(value);
  return real && std::isfinite(*real) ? Value(truncate_number(*real)) : otherwise;
}

Value float_filter(const Value& value, Arguments& arguments) {
  Value otherwise = arguments.take("default", 0.0);
  const std::optional<double> real = real_of(value);
  return real ? Value(*real) : otherwise;
}

Value abs_filter(const Value& value, Arguments& /*arguments*/) {
  if (!value.is_integer()) return std::abs(value.number());
  return value.integer() < 0 ? negate(value) : Value(value.integer());
}

Value round_filter(const Value& value, Arguments& arguments) {
  const int64_t precision = arguments.take("precision", 0).integer();
  const Value given = arguments.take("method", Text("common"));
  const std::string_view method = given.text().view();
  if (precision < 0 || precision > 15)
    refuse("round: the precision {} is not supported", precision);
  if (method == "common") {
    if (value.is_integer()) return value.integer();
    return *parse_number<double>(fmt::format("{:.{}f}", value.number(), precision));
  }
  if (method != "ceil" && method != "floor") refuse("round has no method {}", in_quotes(method));
  const double scale = std::pow(10.0, precision);
  const double scaled = value.number() * scale;
  return static_cast<double>(
             truncate_number(method == "ceil" ? std::ceil(scaled) : std::floor(scaled))) /
         scale;
}

template <Case kCase>
Value case_filter(const Value& value, Arguments& /*arguments*/) {
  return {change_case(to_text(value), kCase), value.is_markup()};
}

/// Unlike the method, it starts a word only after a space, a hyphen or an opening bracket.
Value title_filter(const Value& value, Arguments& /*arguments*/) {
  const Text text = to_text(value);
  Text out;
  size_t start = 0;
  const auto end_word = [&](size_t end) {
    if (end == start) return;
    const size_t first = first_character(text.view().substr(start)).size;
    out.append(change_case(text.part(start, first), Case::kUpper));
    out.append(change_case(text.part(start + first, end - start - first), Case::kLower));
    start = end;
  };
  for_each_character(text.view(), [&](int32_t code_point, size_t offset, size_t size) {
    if (is_space(code_point) || std::u32string_view(U"-({[<").find(code_point) != Text::kEnd) {
      end_word(offset + size);
    }
  });
  end_word(text.size());
  return out;
}

Value trim_filter(const Value& value, Arguments& arguments) {
  return {strip(to_text(value), Side::kBoth, arguments.take("chars", None{}).text_or_none()),
          value.is_markup()};
}

Value center_filter(const Value& value, Arguments& arguments) {
  return {pad(to_text(value), Side::kBoth, arguments.take("width", 80).integer(), Text(" ")),
          value.is_markup()};
}

Value replace_filter(const Value& value, Arguments& arguments) {
  const Text old = to_text(arguments.take("old"));
  const Text with = to_text(arguments.take("new"));
  const Value count = arguments.take("count", None{});
  return replace(to_text(value), old, with, count.is<None>() ? -1 : count.integer());
}

Value indent_filter(const Value& value, Arguments& arguments) {
  const Value width = arguments.take("width", 4);
  const bool first = arguments.take("first", false).truthy();
  const bool blank = arguments.take("blank", false).truthy();
  if (width.is_markup()) refuse("indenting with a safe string is not supported");
  const Text indent = width.string() ? width.text() : Text().repeat(Text(" "), width.integer());
  const Vector<Text> lines = split_lines(Text(value.text()).append("\n"), false);
  Text out;
  for (const Text& line : lines) {
    const bool is_first = &line == lines.data();
    if (!is_first) out.append("\n");
    if (is_first ? first : blank || !line.empty()) out.append(indent);
    out.append(line);
  }
  return {std::move(out), value.is_markup()};
}

Value truncate_filter(const Value& value, Arguments& arguments) {
  const int64_t most = arguments.take("length", 255).integer();
  const bool cuts_words = arguments.take("killwords", false).truthy();
  const Value end = arguments.take("end", Text("..."));
  const Value given = arguments.take("leeway", None{});
  const int64_t leeway = given.is<None>() ? 5 : given.integer();
  const auto end_length = static_cast<int64_t>(length(end));
  if (most < end_length || leeway < 0) refuse("truncate: the length or the leeway is too small");
  if (static_cast<int64_t>(length(value)) - most <= leeway) return value;
  Text kept = get_slice(value, None{}, most - end_length, None{}).text();
  if (!cuts_words) kept = kept.part(0, kept.view().rfind(' '));
  return operate(Operator::kAdd, {std::move(kept), value.is_markup()}, end);
}

Value wordcount_filter(const Value& value, Arguments& /*arguments*/) {
  int64_t words = 0;
  bool in_word = false;
  for_each_character(to_text(value).view(), [&](int32_t code_point, size_t, size_t) {
    const bool belongs = is_letter(code_point) || is_number(code_point) || code_point == '_';
    if (!std::exchange(in_word, belongs) && belongs) ++words;
  });
  return words;
}

Value format_filter(const Value& value, Arguments& arguments) {
  const Value pattern(to_text(value), value.is_markup());
  if (!arguments.named.empty()) return format_with_percent(pattern, arguments.take_named());
  return format_with_percent(pattern, {arguments.take_positional(), ListKind::kTuple});
}

Value default_filter(const Value& value, Arguments& arguments) {
  const Value otherwise = arguments.take("default_value", Text());
  const bool if_false = arguments.take("boolean", false).truthy();
  return value.is<Undefined>() || (if_false && !value.truthy()) ? otherwise : value;
}

Value attr_filter(const Value& value, Arguments& arguments) {
  const Value name = arguments.take("name");
  return find_attribute(value, name).value_or(Value::undefined(name));
}

Value string_filter(const Value& value, Arguments& /*arguments*/) {
  return value.string() ? value : Value(to_text(value));
}

Value safe_filter(const Value& value, Arguments& /*arguments*/) { return {to_text(value), true}; }

template <bool kAlways>
Value escape_filter(const Value& value, Arguments& /*arguments*/) {
  return value.is_markup() && !kAlways ? value : Value(escape_html(to_text(value)), true);
}

Value run_routine(const Routines& routines, std::string_view kind, std::string_view name,
                  const Value& value, Arguments& arguments) {
  Budget::spend(2);
  const auto found = routines.find(name);
  if (found == routines.end()) refuse("there is no {} {}", kind, in_quotes(name));
  if (found->second == nullptr) refuse("the {} {} is not supported", kind, in_quotes(name));
  Value result = found->second(value, arguments);
  arguments.finish();
  return result;
}

}  // namespace

int64_t truncate_number(const Value& number) {
  if (number.is_integer()) return number.integer();
  if (!(std::abs(number.number()) < 0x1p63)) {
    refuse("integers of more than 64 bits are not supported");
  }
  return static_cast<int64_t>(number.number());
}

const Routines& filters() {
  static const Routines kFilters = [] {
    Routines all{
        {"abs", abs_filter},
        {"attr", attr_filter},
        {"capitalize", case_filter<Case::kCapitalized>},
        {"center", center_filter},
        {"d", default_filter},
        {"default", default_filter},
        {"e", escape_filter<false>},
        {"escape", escape_filter<false>},
        {"filesizeformat", nullptr},
        {"float", float_filter},
        {"forceescape", escape_filter<true>},
        {"format", format_filter},
        {"indent", indent_filter},
        {"int", int_filter},
        {"lower", case_filter<Case::kLower>},
        {"pprint", nullptr},
        {"random", nullptr},
        {"replace", replace_filter},
        {"round", round_filter},
        {"safe", safe_filter},
        {"string", string_filter},
        {"striptags", nullptr},
        {"title", title_filter},
        {"tojson", to_json},
        {"trim", trim_filter},
        {"truncate", truncate_filter},
        {"upper", case_filter<Case::kUpper>},
        {"urlencode", nullptr},
        {"urlize", nullptr},
        {"wordcount", wordcount_filter},
        {"wordwrap", nullptr},
        {"xmlattr", nullptr},
    };
    all.insert(list_filters().begin(), list_filters().end());
    return all;
  }();
  return kFilters;
}

Value apply_filter(std::string_view name, const Value& value, Arguments arguments) {
  return run_routine(filters(), "filter", name, value, arguments);
}

bool apply_test(std::string_view name, const Value& value, Arguments arguments) {
  return run_routine(tests(), "test", name, value, arguments).truthy();
}

}  // namespace ferrule::jinja
