#include "pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

template <auto Free>
struct Deleter {
  void operator()(auto* pointer) const { Free(pointer); }
};

std::string describe(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

std::string to_pcre2_dialect(std::string_view expression) {
  std::string translated;
  for (size_t index = 0; index < expression.size(); ++index) {
    const std::string_view pair = expression.substr(index, 2);
    for (const std::string_view differs : {"\\w", "\\W", "\\b", "\\B", "\\h", "\\H", "&&"}) {
      if (pair == differs) {
        refuse("{} in the pattern {} is not supported", pair, in_quotes(expression));
      }
    }
    if (!pair.starts_with('\\')) {
      translated += expression[index];
      continue;
    }
    // PCRE2's own \s takes in U+180E too.
    translated += pair == "\\s" ? "\\p{White_Space}" : pair == "\\S" ? "\\P{White_Space}" : pair;
    ++index;
  }
  return translated;
}

using Limits = std::unique_ptr<pcre2_match_context, Deleter<pcre2_match_context_free>>;

/// A real pattern may backtrack over a whole text a few times, but no more.
Limits limits_for(std::string_view text) {
  const auto scaled = [&](uint64_t least, uint64_t per_byte) {
    return static_cast<uint32_t>(std::min<uint64_t>(least + per_byte * text.size(), UINT32_MAX));
  };
  Limits limits(pcre2_match_context_create(nullptr));
  if (!limits) throw std::bad_alloc();
  pcre2_set_match_limit(limits.get(), scaled(10'000, 64));
  pcre2_set_heap_limit(limits.get(), scaled(4'096, 1));  // in KiB
  return limits;
}

}  // namespace

struct Pattern::Code {
  std::unique_ptr<pcre2_code, Deleter<pcre2_code_free>> compiled;
  /// For messages.
  std::string spelling;

  /// Where the first match from `offset` begins and ends, or null.
  const size_t* search(std::string_view text, size_t offset, pcre2_match_data* data,
                       const Limits& limits) const {
    const auto match = [&](uint32_t options) {
      // PCRE2 would check the rest of the text again on every call.
      return pcre2_match(compiled.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                         offset, options | PCRE2_NO_UTF_CHECK, data, limits.get());
    };
    int status = match(0);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = match(PCRE2_NO_JIT);
    if (status == PCRE2_ERROR_NOMATCH) return nullptr;
    if (status == PCRE2_ERROR_NOMEMORY) throw std::bad_alloc();
    if (status < 0) {
      refuse("the pattern {} fails on this text: {}", in_quotes(spelling), describe(status));
    }
    const size_t* bounds = pcre2_get_ovector_pointer(data);
    // As \K can bring about, in a group that a lookaround calls.
    if (bounds[0] < offset || bounds[1] < bounds[0]) {
      refuse("the pattern {} matches backwards", in_quotes(spelling));
    }
    return bounds;
  }
};

Pattern::Pattern(std::string_view spelling, std::string_view expression, uint32_t options) {
  auto code = std::make_shared<Code>();
  code->spelling = spelling;
  int status = 0;
  size_t offset = 0;
  code->compiled.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()),
                                     expression.size(), options | PCRE2_UTF, &status, &offset,
                                     nullptr));
  if (!code->compiled) {
    refuse("the pattern {} is not valid: {}", in_quotes(spelling), describe(status));
  }
  // Where there is no JIT, the interpreter gives the same matches.
  pcre2_jit_compile(code->compiled.get(), PCRE2_JIT_COMPLETE);
  code_ = std::move(code);
}

Pattern Pattern::regex(std::string_view expression) {
  return {expression, to_pcre2_dialect(expression),
          PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C};
}

Pattern Pattern::literal(std::string_view text) { return {text, text, PCRE2_LITERAL}; }

void Pattern::partition(std::string_view text,
                        const std::function<void(std::string_view, bool)>& visit) const {
  if (text.empty()) return;
  const std::unique_ptr<pcre2_match_data, Deleter<pcre2_match_data_free>> data(
      pcre2_match_data_create(1, nullptr));
  if (!data) throw std::bad_alloc();
  const Limits limits = limits_for(text);
  size_t visited = 0;
  size_t offset = 0;
  while (const size_t* bounds = code_->search(text, offset, data.get(), limits)) {
    const size_t begin = bounds[0];
    const size_t end = bounds[1];
    if (begin > visited) visit(text.substr(visited, begin - visited), false);
    const bool repeats_boundary = end == visited && offset > 0;
    if (!repeats_boundary) visit(text.substr(begin, end - begin), true);
    visited = end;
    if (end == text.size()) break;
    offset = begin == end ? end + character_size(text, end) : end;
  }
  if (visited < text.size()) visit(text.substr(visited), false);
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
  std::string replaced;
  partition(text,
            [&](std::string_view part, bool matches) { replaced += matches ? replacement : part; });
  return replaced;
}

}  // namespace ferrule::tokenizer
