#include "base/quoting.hpp"

#include <boost/test/unit_test.hpp>

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(quoting_test)

BOOST_AUTO_TEST_CASE(control_characters_are_escaped) {
  BOOST_TEST(in_quotes("\x1b[2J\n\x7f") == R"("\x1b[2J\x0a\x7f")");
  BOOST_TEST(in_quotes("\u0080\u009b\u009f") == R"("\xc2\x80\xc2\x9b\xc2\x9f")");
  BOOST_TEST(unknown_name("tensor", "a", {"\x7f"}) ==
             R"(unknown tensor "a"; did you mean "\x7f"? (valid: \x7f))");
}

BOOST_AUTO_TEST_CASE(stray_overlong_and_cut_bytes_are_escaped) {
  BOOST_TEST(in_quotes("\x9b \xe0\x82\x9b \xe2\x82") == R"("\x9b \xe0\x82\x9b \xe2\x82")");
}

BOOST_AUTO_TEST_CASE(what_is_no_character_is_escaped) {
  BOOST_TEST(in_quotes("\xed\xa0\x80 \xf4\x90\x80\x80 \xef\xbf\xbf") ==
             R"("\xed\xa0\x80 \xf4\x90\x80\x80 \xef\xbf\xbf")");
}

BOOST_AUTO_TEST_CASE(what_breaks_or_reorders_a_line_is_escaped) {
  BOOST_TEST(in_quotes("\xe2\x80\xa8 \xe2\x80\xae\xe2\x80\xac") ==
             R"("\xe2\x80\xa8 \xe2\x80\xae\xe2\x80\xac")");
}

BOOST_AUTO_TEST_CASE(a_long_name_is_cut) {
  BOOST_TEST(ferrule::shortened("cafés", 4) == "café...");
  const std::string longest(400, 'n');
  BOOST_TEST(in_quotes(longest) == '"' + longest + '"');
  BOOST_TEST(in_quotes(longest + "n") == '"' + longest + "...\"");
}

BOOST_AUTO_TEST_CASE(other_text_is_kept) {
  BOOST_TEST(in_quotes("~\u00a0\u011b\u20ac\U0001f600") == "\"~\u00a0\u011b\u20ac\U0001f600\"");
}

BOOST_AUTO_TEST_SUITE_END()
