#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <boost/test/unit_test.hpp>
#include <sstream>

#include "ferrule/conformance.hpp"

using namespace ferrule::conformance;
using namespace std::string_literals;

namespace junit_test {

std::string junit_with(const std::string& text) {
  const Result failed{text, text, text, Status::failed, text, text, text, text};
  const Result declined{.name = text, .status = Status::declined, .message = text};
  return junit({{.backend = text, .library = text, .results = {failed, declined}}});
}

boost::property_tree::ptree first_case(const std::string& xml) {
  std::istringstream stream(xml);
  boost::property_tree::ptree tree;
  boost::property_tree::read_xml(stream, tree);
  const auto& suite = tree.get_child("testsuites.testsuite");
  BOOST_TEST(suite.count("testcase") == 2U);
  return suite.get_child("testcase");
}

}  // namespace junit_test

BOOST_AUTO_TEST_SUITE(junit_test)

BOOST_AUTO_TEST_CASE(markup_in_a_name_comes_back_as_text) {
  const std::string name = "a\"/></testcase><testcase x='&amp;' & ]]> <!-- end";
  const std::string xml = junit_with(name);
  BOOST_TEST(first_case(xml).get<std::string>("<xmlattr>.name") == name);
  BOOST_TEST(first_case(xml).count("failure") == 1U);
  BOOST_TEST(xml.find("]]>") == std::string::npos);
}

// The parser above lets these through, so the text itself is searched.
BOOST_AUTO_TEST_CASE(characters_that_xml_forbids_never_appear) {
  for (const std::string& forbidden :
       {"\0"s, "\x01"s, "\x1B"s, "\xFF"s, "\xC3"s, "\xC0\x80"s, "\xED\xA0\x80"s, "\xEF\xBF\xBE"s}) {
    const std::string xml = junit_with("before" + forbidden + "zafter");
    BOOST_TEST(xml.find(forbidden) == std::string::npos);
    BOOST_TEST(xml.find("before&#") == std::string::npos);
    BOOST_TEST(first_case(xml).get<std::string>("<xmlattr>.name").ends_with("zafter"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
