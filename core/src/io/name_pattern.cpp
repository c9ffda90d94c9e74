#include "io/name_pattern.hpp"

#include "base/refuse.hpp"

namespace ferrule::detail {
namespace {

constexpr char kText = '*';
constexpr char kNumber = '#';

/// What each kind of wildcard stood for, in order.
struct Captures {
  std::vector<std::string_view> texts;
  std::vector<std::string_view> numbers;
};

/// Takes a piece of a pattern, without `*`, off the front of `rest`.
bool consume(std::string_view piece, std::string_view& rest, Captures& captures) {
  for (const char letter : piece) {
    const std::string_view taken =
        rest.substr(0, letter == kNumber ? rest.find_first_not_of("0123456789") : 1);
    if (taken.empty() || (letter != kNumber && taken.front() != letter)) return false;
    if (letter == kNumber) captures.numbers.push_back(taken);
    rest.remove_prefix(taken.size());
  }
  return true;
}

/// Takes the piece's first occurrence, or with `at_end` its last possible one, and all before it.
bool consume_later(std::string_view piece, bool at_end, std::string_view& rest,
                   Captures& captures) {
  const size_t number_count = captures.numbers.size();
  for (size_t skipped = 0; skipped <= rest.size(); ++skipped) {
    std::string_view after = rest.substr(skipped);
    if (consume(piece, after, captures) && (!at_end || after.empty())) {
      captures.texts.push_back(rest.substr(0, skipped));
      rest = after;
      return true;
    }
    captures.numbers.resize(number_count);
  }
  return false;
}

std::optional<Captures> match(std::string_view pattern, std::string_view name) {
  Captures captures;
  size_t star = pattern.find(kText);
  bool found = consume(pattern.substr(0, star), name, captures);
  while (found && star != std::string_view::npos) {
    pattern.remove_prefix(star + 1);
    star = pattern.find(kText);
    found = consume_later(pattern.substr(0, star), star == std::string_view::npos, name, captures);
  }
  return found && name.empty() ? std::optional(std::move(captures)) : std::nullopt;
}

}  // namespace

bool matches(std::string_view pattern, std::string_view name) {
  return match(pattern, name).has_value();
}

void check_rule(const Rename& rule) {
  for (const char wildcard : {kText, kNumber}) {
    if (std::ranges::count(rule.to, wildcard) > std::ranges::count(rule.from, wildcard)) {
      refuse("load_weights: the new name {} has more of {} than its pattern {}", in_quotes(rule.to),
             wildcard, in_quotes(rule.from));
    }
  }
}

std::string renamed(const Rename& rule, std::string_view name) {
  const std::optional<Captures> captures = match(rule.from, name);
  if (!captures) return std::string(name);
  auto text = captures->texts.begin();
  auto number = captures->numbers.begin();
  std::string result;
  for (const char letter : rule.to) {
    if (letter == kText) {
      result += *text++;
    } else if (letter == kNumber) {
      result += *number++;
    } else {
      result += letter;
    }
  }
  return result;
}

}  // namespace ferrule::detail
