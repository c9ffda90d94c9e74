#include "rendering.hpp"
#include "support/errors.hpp"

using namespace ferrule;
using test::render_jinja;

namespace limits_test {

std::string repeated(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

/// Sets n.a to the expression, over and over.
std::string grown(const std::string& start, const std::string& expression, int times) {
  return "{% set n = namespace(a=" + start + ") %}{% for i in range(" + std::to_string(times) +
         ") %}{% set n.a = " + expression + " %}{% endfor %}";
}

}  // namespace limits_test

BOOST_AUTO_TEST_SUITE(limits_test)

BOOST_AUTO_TEST_CASE(steps_are_bounded) {
  for (const std::string& source : {
           std::string(
               "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}"),
           std::string("{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}"),
           // A list of 2^100 items that takes no memory.
           grown("1", "[n.a, n.a]", 100) + "{{ n.a == n.a }}",
           grown("1", "(n.a, n.a)", 100) + "{{ n.a in {} }}",
           "{% set s = 'a' * 20000 %}" + grown("1", "'b' in s", 1000),
           "{% set s = ' ' * 20000 %}" + grown("1", "s|trim", 1000),
           std::string("{{ range(2000)|unique|list|length }}"),
       }) {
    CHECK_ERROR(InputError, render_jinja(source), "limit of 200000 steps");
  }
}

BOOST_AUTO_TEST_CASE(memory_and_output_are_bounded) {
  jinja::Limits limits = test::kTightLimits;
  limits.steps = 10'000'000;
  limits.memory_bytes = 1 << 20;
  for (const std::string& source :
       {grown("'a'", "n.a ~ n.a", 99), grown("[1]", "n.a + n.a", 99),
        grown("1", "[n.a, n.a]", 99) + "{{ n.a|tojson }}", grown("1", "namespace()", 20'000),
        std::string("{{ 'abcdefgh' * 10**15 }}"), std::string("{{ [1] * 10**15 }}"),
        std::string("{{ [1]|batch(10**15, 0)|list }}"), std::string("{{ 'a'|center(10**15) }}")}) {
    CHECK_ERROR(InputError, render_jinja(source, Json::object(), limits), "bytes of memory");
  }
  CHECK_ERROR(InputError, render_jinja("{{ 'ab' * 40000 }}"), "writes more than the limit");
  // What is freed no longer counts.
  BOOST_TEST(render_jinja(grown("''", "n.a ~ 'abcdefgh'", 2000) + "{{ n.a|length }}",
                          Json::object(), limits)
                 .view() == "16000");
  BOOST_TEST(render_jinja("{{ '' * 10**18 }}{{ [] * 10**18 }}").view() == "[]");
}

BOOST_AUTO_TEST_CASE(depth_is_bounded) {
  for (const char* opening : {"(", "[", "-", "not ", "a(", "1 if 1 else "}) {
    CHECK_ERROR(InputError,
                render_jinja("{{ " + repeated(opening, 99) + "1" + repeated(")", 99) + "}}"),
                "nest deeper than the limit");
  }
  CHECK_ERROR(InputError, render_jinja(repeated("{% if 1 %}", 99)), "nest deeper than the limit");
  for (const char* link : {"+1", ".a", "|e", "()", " if 1"}) {
    CHECK_ERROR(InputError, render_jinja("{{ a" + repeated(link, 999) + " }}"), "steps in a row");
  }
  CHECK_ERROR(InputError, render_jinja("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}"),
              "recurses deeper than the limit");
  for (const char* wrapped : {"[n.a]", "{1: n.a}", "[n.a].count", "cycler(n.a)", "joiner(n.a)"}) {
    CHECK_ERROR(InputError, render_jinja(grown("1", wrapped, 999)), "values nest deeper");
  }
  // Freeing a chain of namespaces does not recurse.
  BOOST_TEST(render_jinja(grown("1", "namespace(a=n.a)", 50'000), Json::object(), {}).empty());
}

BOOST_AUTO_TEST_SUITE_END()
