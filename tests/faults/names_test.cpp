#include <boost/test/unit_test.hpp>

#include "ferrule/conformance.hpp"
#include "ferrule/ferrule.hpp"

using namespace ferrule;

namespace names_test {

const std::string kOdd = "a\x1b[2J\r\xc2\x9b\xff";

void check_shows(const std::string& text, const std::string& part) {
  BOOST_TEST(text.find(part) != std::string::npos, part << " is not in " << text);
  BOOST_TEST(text.find_first_of("\x1b\r\x9b\xff") == std::string::npos);
}

}  // namespace names_test

BOOST_AUTO_TEST_SUITE(names_test)

BOOST_AUTO_TEST_CASE(graphviz_gets_valid_text) {
  const Tensor x = Context::open({.chain = {"reference"}}).ones({2});
  const Tape tape;
  abs(x);
  check_shows(tape.to_graphviz({{x, kOdd + "\"]; v9 ["}}),
              R"(v0 [label="a\\x1b[2J\\x0d\\xc2\\x9b\\xff\"]; v9 [\nf32[2]")");
}

BOOST_AUTO_TEST_CASE(a_layer_keeps_to_its_row_of_a_summary) {
  const Context context = Context::open({.chain = {"reference"}});
  check_shows(nn::sequential(context, nn::input({2}), nn::dense(1).named(kOdd + "\n")).summary(),
              R"(a\x1b[2J\x0d\xc2\x9b\xff\x0a  dense)");
}

BOOST_AUTO_TEST_CASE(a_failure_cannot_add_a_line_to_the_table) {
  const std::string text = kOdd + "\nfake conforms";
  const conformance::Result failed{text, text, text, conformance::Status::failed,
                                   text, text, text, text};
  const std::string shown =
      conformance::table({.backend = text, .library = text + ".so", .results = {failed}});
  check_shows(shown, R"(FAILED a\x1b[2J\x0d\xc2\x9b\xff\x0afake)");
  BOOST_TEST(shown.find("\nfake") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
