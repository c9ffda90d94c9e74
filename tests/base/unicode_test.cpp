#include "base/unicode.hpp"

#include "base/text_file.hpp"
#include "support/errors.hpp"

using namespace ferrule;
using namespace std::string_literals;

BOOST_AUTO_TEST_SUITE(unicode_test)

BOOST_AUTO_TEST_CASE(text_is_utf8_with_or_without_a_mark) {
  BOOST_TEST(as_utf8("f", "\uFEFFда\n") == "да\n");
  BOOST_TEST(as_utf8("f", "да\n") == "да\n");
  // Windows-1251, UTF-16 with a mark and without, an overlong form, a surrogate, and a cut letter.
  for (const std::string& bytes :
       {"\xE4\xE0"s, "\xFF\xFEx\0"s, "x\0y\0"s, "\xC0\xAF"s, "\xED\xA0\x80"s, "\xD0"s}) {
    CHECK_ERROR(InputError, as_utf8("f", "a\nb\n" + bytes),
                "f:3: the text is not UTF-8; save it as UTF-8");
  }
}

// Expected values are from Python's unicodedata.normalize and str.casefold.
BOOST_AUTO_TEST_CASE(accents_and_letter_case_have_one_form) {
  BOOST_TEST(to_nfc("e\u0301") == "\u00E9");
  BOOST_TEST(to_nfc("q\u0307\u0323") == "q\u0323\u0307");
  BOOST_TEST(to_nfc("\u1100\u1161\u0958\0x"s) == "\uAC00\u0915\u093C\0x"s);
  BOOST_TEST(fold_case("Stra\u00DFe \uFF21") == "strasse a");
}

BOOST_AUTO_TEST_CASE(a_run_of_marks_that_would_take_minutes_to_order_is_refused) {
  std::string marks;
  for (int count = 0; count < 1000; ++count) marks += "\u0307";
  BOOST_TEST(to_nfc("q" + marks + "q" + marks) == "q" + marks + "q" + marks);
  // U+0F73 is no mark itself, but decomposes into two.
  for (const char* more : {"\u0323", "\u0F73"}) {
    CHECK_ERROR(InputError, to_nfc("q" + marks + more), "more than 1000 combining marks in a row");
  }
}

BOOST_AUTO_TEST_SUITE_END()
