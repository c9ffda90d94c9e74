#include <utf8proc.h>

#include <array>

#include "base/refuse.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

constexpr int32_t kCapitalSigma = 0x3A3;
constexpr int32_t kFinalSigma = 0x3C2;
constexpr int32_t kDottedCapitalI = 0x130;
constexpr int32_t kCapitalSharpS = 0x1E9E;

bool in_categories(int32_t code_point, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category >= first && category <= last;
}

bool is_lower(int32_t code_point) {
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_LL || code_point == U'ª' ||
         code_point == U'º' || utf8proc_islower(code_point) != 0;
}

bool is_cased(int32_t code_point) {
  return in_categories(code_point, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT) ||
         is_lower(code_point) || utf8proc_tolower(code_point) != code_point;
}

/// What lies between the letters of a word, such as an accent or an apostrophe.
bool ignores_case(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view(U"'.:\u00B7\u0387\u2018\u2019").find(code_point) != Text::kEnd;
}

bool starts_with_cased(std::string_view text) {
  while (!text.empty()) {
    Budget::spend();
    const Character next = first_character(text);
    if (!ignores_case(next.code_point)) return is_cased(next.code_point);
    text.remove_prefix(next.size);
  }
  return false;
}

/// A letter such as ß has no capital of its own, and takes those of the letters that it folds to.
void append_capital(std::string& text, int32_t code_point, bool title) {
  std::array<int32_t, 4> folded{};
  const auto count =
      utf8proc_decompose_char(code_point, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
  if (count <= 1 || code_point == kDottedCapitalI || code_point == kCapitalSharpS) {
    append_character(text, title ? utf8proc_totitle(code_point) : utf8proc_toupper(code_point));
    return;
  }
  if (title) refuse("the title case of U+{:04X} is not supported", code_point);
  for (int index = 0; index < count; ++index) {
    append_character(text, utf8proc_toupper(folded[index]));
  }
}

}  // namespace

bool is_space(int32_t code_point) {
  return (code_point >= 0x09 && code_point <= 0x0D) || (code_point >= 0x1C && code_point <= 0x20) ||
         code_point == 0x85 ||
         in_categories(code_point, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_letter(int32_t code_point) {
  return in_categories(code_point, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_decimal(int32_t code_point) {
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_ND;
}

bool is_number(int32_t code_point) {
  return in_categories(code_point, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_printable(int32_t code_point) {
  return code_point == ' ' || in_categories(code_point, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

Text change_case(const Text& text, Case wanted) {
  Text result;
  bool after_cased = false;
  bool in_word = false;
  Budget::spend(text.size());
  for_each_character(text.view(), [&](int32_t code_point, size_t offset, size_t size) {
    std::string changed;
    if (wanted == Case::kUpper || (wanted == Case::kCapitalized && offset == 0) ||
        (wanted == Case::kTitle && !after_cased)) {
      append_capital(changed, code_point, wanted != Case::kUpper);
    } else if (code_point == kDottedCapitalI) {
      changed = "i\u0307";
    } else if (code_point == kCapitalSigma && in_word &&
               !starts_with_cased(text.view().substr(offset + size))) {
      append_character(changed, kFinalSigma);
    } else {
      append_character(changed, utf8proc_tolower(code_point));
    }
    result.append(changed, text.origin(offset));
    after_cased = is_cased(code_point);
    if (!ignores_case(code_point)) in_word = after_cased;
  });
  return result;
}

bool has_case(std::string_view text, Case wanted) {
  bool some = false;
  bool all = true;
  for_each_character(text, [&](int32_t code_point, size_t /*offset*/, size_t /*size*/) {
    if (!is_cased(code_point)) return;
    some = true;
    all &= is_lower(code_point) == (wanted == Case::kLower) &&
           utf8proc_category(code_point) != UTF8PROC_CATEGORY_LT;
  });
  return some && all;
}

}  // namespace ferrule::jinja
