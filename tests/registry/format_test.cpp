#include "installation.hpp"

using namespace ferrule;
using namespace ferrule::test;
using namespace std::string_literals;

namespace format_test {

std::string utf16(std::u16string_view units, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : units) {
    const auto low = static_cast<char>(unit & 0xFF);
    const auto high = static_cast<char>(unit >> 8);
    bytes += {big_endian ? high : low, big_endian ? low : high};
  }
  return bytes;
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

}  // namespace format_test

BOOST_FIXTURE_TEST_SUITE(format_test, Installation)

BOOST_AUTO_TEST_CASE(options_reach_the_plugin_as_text) {
  const Registry registry = load_text(
      "version = 1\n[backends.void.options]\na = 'avx2'\nb = 0x10\nc = 0.1\nd = false\ne = -3");
  const std::map<std::string, std::string> expected = {
      {"a", "avx2"}, {"b", "16"}, {"c", "0.1"}, {"d", "false"}, {"e", "-3"}};
  BOOST_CHECK(registry.backend("void").options == expected);
}

BOOST_AUTO_TEST_CASE(backends_keep_the_order_of_the_file) {
  const Registry registry = load_text("[backends.z]\nlibrary = 'z'\n[backends.a]\nlibrary = 'a'");
  BOOST_TEST(registry.backends.end()[-2].name == "z");
  BOOST_TEST(registry.backends.back().name == "a");
}

BOOST_AUTO_TEST_CASE(mistakes_name_the_file_the_line_and_the_cause) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"\nchian = ['void']", R"(2: unknown key "chian"; did you mean "chain"?)"},
      {"[backend.x]", R"(1: unknown key "backend"; did you mean "backends"?)"},
      {"[backends.x]\nlibary = 'x'", R"(2: unknown key "libary"; did you mean "library"?)"},
      {"chain = [\n'void',\n'HIGHWAY']", R"(3: unknown backend "HIGHWAY"; did you mean "highway")"},
      {"[backends.higway.options]\na = 1",
       R"(2: unknown backend "higway"; did you mean "highway")"},
      {"[route]\nconv2 = 'void'", R"(2: unknown op "conv2"; did you mean "conv2d"?)"},
      {"[route]\nabs = 'viod'", R"(2: unknown backend "viod"; did you mean "void"?)"},
      {"[route]\nthreads = 2", R"(2: "threads" belongs above)"},
      {"[backends.void.options]\nchain = ['void']", R"(2: "chain" belongs above)"},
      {"chain = 'void'", "1: chain must be an array"},
      {"chain = [1]", "1: an item of the chain must be a string, but its type is integer"},
      {"chain = []", "1: the chain is empty"},
      {"chain = ['void', 'void']", R"(1: the chain names "void" twice)"},
      {"chain = ['./libx.so']", "1: an item of the chain must be a backend's name"},
      {"threads = 0", "1: threads is 0 but must be from 1 to 1024"},
      {"threads = -1", "1: threads is -1"},
      {"threads = 4294967297", "1: threads is 4294967297"},
      {"threads = 2.0", "1: threads must be an integer"},
      {"threads = '2'", "1: threads must be an integer"},
      {"threads = true", "1: threads must be an integer"},
      {"future = 1\nversion = 2", "2: the file has format version 2, but this Ferrule reads"},
      {"[[backends]]", "1: backends must be a table"},
      {"backends.x = 'x'", "1: backends.x must be a table"},
      {"route.abs = ['void']", "1: route.abs must be a string"},
      {"backends.x.library = ''", "1: backends.x.library is empty"},
      {R"(backends.x.library = "a\u0000b")", "1: backends.x.library holds a null character"},
      {"backends.void.options.a = [1]", "1: backends.void.options.a must be a string, a number"},
      {"backends.'/x.so'.library = 'x'", R"(1: "/x.so" cannot be a backend's name)"},
      {"backends.'a,b'.library = 'x'", R"(1: "a,b" cannot be a backend's name)"},
      {R"(backends."a\u009b".library = 'x')", R"(1: "a\xc2\x9b" cannot be a backend's name)"},
      {R"(backends.void.options."a\nb" = [])", R"(1: backends.void.options.a\x0ab must be)"},
      {"# old Mac\rthreads = 1\r", "1: the line ends in CR alone"},
      {"threads = 1\nthreads = 2", "2: not valid TOML"},
      {"\na=[1,}", "2: not valid TOML"},
      {"threads = 1\n\n# caf\xE9\n", "3: the text is not UTF-8"},
  };
  for (const auto& mistake : mistakes) {
    CHECK_ERROR(InputError, load_text(mistake.first),
                (root / "my.toml:").string() + mistake.second);
    BOOST_CHECK_THROW(load_text(mistake.first), InputError);
  }
}

BOOST_AUTO_TEST_CASE(a_name_without_straight_quotes_gets_advice) {
  CHECK_ERROR(InputError, load_text("chain = [void]"), "put text in straight quotes");
  CHECK_ERROR(InputError, load_text("chain = [\u201cvoid\u201d]"), "put text in straight quotes");
}

BOOST_AUTO_TEST_CASE(utf8_is_read_as_windows_saves_it) {
  const Registry registry =
      load_text("\uFEFFthreads = 3\r\nbackends.void.options.a = '\u00E9\U0001F600'\r\n");
  BOOST_TEST(registry.threads == 3);
  BOOST_TEST(registry.backend("void").options.at("a") == "\xC3\xA9\xF0\x9F\x98\x80");
}

BOOST_AUTO_TEST_CASE(other_bytes_get_the_file_the_line_and_the_remedy) {
  for (const std::string& bytes :
       {utf16(u"\uFEFFthreads = 3", false), utf16(u"\uFEFFthreads = 3", true),
        utf16(u"threads = 3", false), utf16(u"threads = 3", true)}) {
    CHECK_ERROR(InputError, load_text(bytes), "my.toml:1: the text is not UTF-8; save it as UTF-8");
  }
  CHECK_ERROR(InputError, load_text("threads = 3\n\0\0\0"s), "my.toml:2: the text is not UTF-8");
}

BOOST_AUTO_TEST_CASE(sizes_that_would_overflow_the_stack_are_refused) {
  CHECK_ERROR(InputError, load_text(repeated("a.", 100000) + "a = 1"), "larger than the limit");
  CHECK_ERROR(InputError, load_text("\n" + repeated("a.", 10000) + "a = 1"),
              "my.toml:2: the line is longer");
  CHECK_ERROR(InputError, load("/dev/zero"), "larger than the limit");
  const std::string level = "{" + repeated("a.", 2000) + "a = [\n";
  CHECK_ERROR(InputError, load_text("a = " + repeated(level, 16) + repeated("]}", 16)),
              "2048 dots");
  CHECK_ERROR(InputError, load_text("a = " + level + "]}"), "unknown key");
  CHECK_ERROR(InputError, load_text("a = " + repeated("[\n", 30000)), "nested value depth of 256");
}

BOOST_AUTO_TEST_SUITE_END()
