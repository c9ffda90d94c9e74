// make_expected.py records what transformers' Jinja makes of each snippet.

#include "rendering.hpp"
#include "snippets.hpp"
#include "support/errors.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(agreement_test)

BOOST_AUTO_TEST_CASE(snippets_give_jinjas_text_or_fail_as_they_do_there) {
  const Json variables = parse_json("variables", test::jinja_file("variables.json"));
  const std::vector<std::string> snippets = test::jinja_snippets();
  const std::vector<std::string> lines = split_text(test::jinja_file("expected.jsonl"), '\n');
  BOOST_REQUIRE(lines.size() == snippets.size() + 1);
  for (size_t index = 0; index < snippets.size(); ++index) {
    BOOST_TEST_INFO_SCOPE(snippets[index]);
    const Json expected = parse_json("expected", lines[index]);
    if (expected.is_null()) {
      CHECK_ERROR(InputError, test::render_jinja(snippets[index], variables), "line 1: ");
    } else {
      BOOST_TEST(test::render_jinja(snippets[index], variables).view() ==
                 expected.get<std::string>());
    }
  }
}

BOOST_AUTO_TEST_CASE(what_is_not_implemented_is_refused_by_name) {
  for (const auto& [source, name] : std::vector<std::pair<std::string, std::string>>{
           {"{% include 'a' %}", "the tag \"include\""},
           {"{% block a %}{% endblock %}", "the tag \"block\""},
           {"{{ 'a'|wordwrap }}", "the filter \"wordwrap\""},
           {"{{ [1]|map('random')|list }}", "the filter \"random\""},
           {"{{ 'a'.encode() }}", "the method encode"},
           {"{{ ('a'|safe).join('<>') }}", "the method join of a safe string"},
           {"{{ (1).real }}", "int.real"},
           {"{{ [1]|select }}", "printing a generator"},
           {"{{ {}.items }}", "printing a function"},
           {"{{ '{:,}'.format(1) }}", "the format \",\""},
           {"{{ strftime_now('%f') }}", "\"%f\""},
           {"{{ '\\N{DASH}' }}", "the escape \\N"},
           {"{{ 9223372036854775808 }}", "the number 9223372036854775808"},
           {"{% set n = namespace() %}{% for a in 'a' %}{% set n.a = loop %}{% endfor %}{{ "
            "n.a.index }}",
            "using loop after its end"},
           {"{% set n = namespace() %}{% with %}{% macro m() %}{% endmacro %}{% set n.m = m %}"
            "{% endwith %}{{ n.m() }}",
            "the end of the block that defines it"}}) {
    CHECK_ERROR(InputError, test::render_jinja(source), name + " is not supported");
  }
  CHECK_ERROR(InputError, test::render_jinja("{{ 2 ** 64 }}"), "integers of more than 64 bits");
}

BOOST_AUTO_TEST_CASE(errors_name_their_line_and_cause) {
  CHECK_ERROR(InputError, test::render_jinja("a\n{# \n #}{{ b.c }}"), "line 3: \"b\" is undefined");
  CHECK_ERROR(InputError, test::render_jinja("\n{% for a in b %}\n"), "line 2: expected endfor");
  CHECK_ERROR(InputError, test::render_jinja("{{ [].append(1) }}"),
              "\"append\" would change a list");
  CHECK_ERROR(InputError, test::render_jinja("{{ raise_exception('No \x1b[0m') }}"),
              "it refuses this chat: No \\x1b[0m");
  CHECK_ERROR(InputError, test::render_jinja("caf\xE9"), "byte 3 is not UTF-8");
}

BOOST_AUTO_TEST_SUITE_END()
