#include "jinja/syntax/lexer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

/// Jinja reads every kind of line break as \n, and drops one at the very end.
std::string with_plain_breaks(std::string_view source) {
  std::string text;
  for (size_t index = 0; index < source.size(); ++index) {
    if (source.substr(index, 2) != "\r\n") text += source[index] == '\r' ? '\n' : source[index];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(with_plain_breaks(source)), rest_(source_) {}

  std::vector<Lexeme> run() && {
    for (size_t open = 0; (open = rest_.find('{', open)) != Text::kEnd;) {
      if (rest_.substr(open + 1, 1).find_first_of("{%#") == 0) {
        read_construct(std::exchange(open, 0));
      } else {
        ++open;
      }
    }
    if (!rest_.empty()) add(Kind::kData, rest_);
    add(Kind::kEnd, "");
    return std::move(lexemes_);
  }

 private:
  using Kind = Lexeme::Kind;

  [[noreturn]] void fail(const std::string& message) const {
    refuse("line {}: {}", line_, message);
  }

  void add(Kind kind, std::string_view text) {
    constexpr size_t kMostLexemes = 250'000;
    if (lexemes_.size() == kMostLexemes) {
      fail(fmt::format("the limit is {} names, values and symbols", kMostLexemes));
    }
    lexemes_.push_back({kind, std::string(text), line_});
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }
  void skip_spaces() { take(rest_.size() - strip(rest_, Side::kLeft).size()); }

  /// Takes the text before the opening at `open`, and that opening with its sign.
  void read_data(size_t open) {
    std::string_view data = rest_.substr(0, open);
    const std::string_view sign = rest_.substr(open + 2, 1);
    if (sign == "-") {
      data = strip(data, Side::kRight);
    } else if (sign != "+" && rest_[open + 1] != '{') {
      const size_t last_line = data.rfind('\n') + 1;
      const bool starts_line = last_line > 0 || rest_.data() == source_.data() ||
                               source_[source_.size() - rest_.size() - 1] == '\n';
      if (starts_line && strip(data.substr(last_line), Side::kLeft).empty()) {
        data = data.substr(0, last_line);
      }
    }
    if (!data.empty()) add(Kind::kData, data);
    take(open + (sign == "-" || sign == "+" ? 3 : 2));
  }

  /// Takes a closing such as %} with its sign, and the whitespace that goes with it.
  bool skip_closing(const std::string& closing) {
    if (skip("-" + closing)) {
      skip_spaces();
      return true;
    }
    if (closing == "}}") return skip(closing);
    if (skip("+" + closing)) return true;
    if (!skip(closing)) return false;
    skip("\n");
    return true;
  }

  /// If `text` is just this word and then a tag's closing, the offset of that closing.
  static std::optional<size_t> lone_word(std::string_view text, std::string_view word) {
    std::string_view rest = strip(text, Side::kLeft);
    if (!rest.starts_with(word)) return {};
    rest = strip(rest.substr(word.size()), Side::kLeft);
    const bool closes =
        rest.starts_with("%}") || rest.starts_with("-%}") || rest.starts_with("+%}");
    return closes ? std::optional(text.size() - rest.size()) : std::nullopt;
  }

  void read_construct(size_t open) {
    const char kind = rest_[open + 1];
    read_data(open);
    if (kind == '#') {
      const size_t end = rest_.find("#}");
      if (end == Text::kEnd) fail("a comment is not closed");
      take(end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
      skip_closing("#}");
    } else if (const auto closing = kind == '%' ? lone_word(rest_, "raw") : std::nullopt) {
      take(*closing);
      if (!skip("%}")) skip_closing("%}");
      read_raw();
    } else {
      add(kind == '%' ? Kind::kOpenTag : Kind::kOpenPrint, kind == '%' ? "{%" : "{{");
      read_code(kind == '%' ? "%}" : "}}");
      add(kind == '%' ? Kind::kCloseTag : Kind::kClosePrint, kind == '%' ? "%}" : "}}");
    }
  }

  void read_raw() {
    for (size_t open = 0; (open = rest_.find("{%", open)) != Text::kEnd; open += 2) {
      const bool has_sign = rest_.substr(open + 2, 1).find_first_of("+-") == 0;
      if (const auto closing = lone_word(rest_.substr(open + (has_sign ? 3 : 2)), "endraw")) {
        read_data(open);
        take(*closing);
        skip_closing("%}");
        return;
      }
    }
    fail("raw has no endraw");
  }

  void read_code(const std::string& closing) {
    constexpr std::string_view kPairs[] = {"//", "**", "==", "!=", ">=", "<="};
    // Within brackets, }} ends two dicts.
    int brackets = 0;
    for (skip_spaces(); brackets > 0 || !skip_closing(closing); skip_spaces()) {
      if (rest_.empty()) fail(fmt::format("{} is missing", brackets > 0 ? "a bracket" : closing));
      const char first = rest_[0];
      if (first == '"' || first == '\'') {
        read_string();
      } else if (kDigits.find(first) != Text::kEnd) {
        read_number();
      } else if (const size_t size = name_size(); size > 0) {
        add(Kind::kName, take(size));
      } else if (std::string_view("+-*/%~[](){}<>=.:|,").find(first) != Text::kEnd ||
                 rest_.starts_with("!=")) {
        if (first == '(' || first == '[' || first == '{') ++brackets;
        if (first == ')' || first == ']' || first == '}') --brackets;
        add(Kind::kSymbol, take(1 + std::ranges::count(kPairs, rest_.substr(0, 2))));
      } else {
        fail(fmt::format("{} is unexpected", in_quotes(take(first_character(rest_).size))));
      }
    }
  }

  size_t name_size() const {
    size_t size = 0;
    while (size < rest_.size()) {
      const Character next = first_character(rest_.substr(size));
      if (!is_letter(next.code_point) && !is_decimal(next.code_point) && rest_[size] != '_') break;
      size += next.size;
    }
    return size;
  }

  /// Where the digits that start at `offset` end. Single underscores may lie between them.
  size_t end_of_digits(size_t offset, std::string_view digits = kDigits) const {
    const auto is_digit = [&](size_t at) {
      return at < rest_.size() && digits.find(rest_[at]) != Text::kEnd;
    };
    if (!is_digit(offset)) return offset;
    while (is_digit(offset) || (rest_.substr(offset, 1) == "_" && is_digit(offset + 1))) ++offset;
    return offset;
  }

  void read_number() {
    const size_t whole = end_of_digits(0);
    size_t end = whole;
    const auto extend = [&](size_t start, std::string_view digits) {
      if (end_of_digits(start, digits) > start) end = end_of_digits(start, digits);
    };
    const auto has = [&](size_t at, std::string_view any) {
      return at < rest_.size() && any.find(rest_[at]) != Text::kEnd;
    };
    const bool has_base = rest_[0] == '0' && has(1, "xXoObB");
    if (has_base) {
      extend(2, kHexDigits);
    } else if (source_[source_.size() - rest_.size() - 1] != '.') {
      // After a dot, 0.1 is two indices.
      if (has(end, ".")) extend(end + 1, kDigits);
      if (has(end, "eE")) extend(end + (has(end + 1, "+-") ? 2 : 1), kDigits);
    }
    std::string text = ascii_lower(take(end));
    std::erase(text, '_');
    add(end == whole || has_base ? Kind::kInteger : Kind::kReal, text);
  }

  void read_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!skip(quote)) {
      if (rest_.empty()) fail("a string is not closed");
      if (skip("\\")) {
        read_escape(text);
      } else {
        text += take(1);
      }
    }
    add(Kind::kString, text);
  }

  void read_escape(std::string& text) {
    if (rest_.empty() || skip("\n")) return;
    const char letter = rest_[0];
    if (const size_t index = std::string_view("\\'\"abfnrtv").find(letter); index != Text::kEnd) {
      text += "\\'\"\a\b\f\n\r\t\v"[index];
      take(1);
    } else if (letter >= '0' && letter <= '7') {
      append_code(text, take(std::min<size_t>(3, rest_.substr(0, 3).find_first_not_of("01234567"))),
                  8);
    } else if (letter == 'x' || letter == 'u' || letter == 'U') {
      take(1);
      append_code(text, take(letter == 'x' ? 2 : letter == 'u' ? 4 : 8), 16);
    } else if (letter == 'N' || (letter & 0x80) != 0) {
      fail(fmt::format("the escape \\{} is not supported", take(first_character(rest_).size)));
    } else {
      text += '\\';
    }
  }

  void append_code(std::string& text, std::string_view digits, int base) const {
    uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, base);
    if (error != std::errc() || end != digits.end() || code > 0x10FFFF ||
        (code >= 0xD800 && code <= 0xDFFF)) {
      fail(fmt::format("the escape {} is no character", in_quotes(digits)));
    }
    append_character(text, static_cast<int32_t>(code));
  }

  std::string source_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) { return Lexer(source).run(); }

}  // namespace ferrule::jinja
