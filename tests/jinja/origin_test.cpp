#include "rendering.hpp"
#include "support/errors.hpp"

using namespace ferrule;

namespace origin_test {

/// The text, with « and » around what came from the variables.
std::string marked(const std::string& source) {
  const jinja::Text text = test::render_jinja(source, {{"a", " é<b>\n"}, {"d", {{"k", "v"}}}});
  std::string result;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = text.end_of_run(start);
    const std::string run(text.view().substr(start, end - start));
    result += text.origin(start) == jinja::Origin::kInput ? "«" + run + "»" : run;
  }
  return result;
}

}  // namespace origin_test

BOOST_AUTO_TEST_SUITE(origin_test)

BOOST_AUTO_TEST_CASE(each_byte_keeps_its_origin) {
  for (const auto& [expression, expected] : std::vector<std::pair<std::string, std::string>>{
           {"'x' + a ~ 'y'", "x« é<b>\n»y"},
           {"('x' + a)|trim|upper", "X« É<B>»"},
           {"('x' + a + 'y')[::-2]", "y«>< »"},
           {"('x' + a)[:3] * 2", "x« é»x« é»"},
           {"a.split('b')|join('x')", "« é<»x«>\n»"},
           {"a|replace('b', 'x')", "« é<»x«>\n»"},
           {"'xyz'|replace('y', d.k)", "x«v»z"},
           {"a|list|reverse|join|trim", "«>b<é»"},
           {"a.partition('<')[2]", "«b>\n»"},
           {"{'x': a}|tojson(true)", R"({"x": "« \u00e9<b>\n»"})"},
           {"[d, 'x']", "[{'«k»': '«v»'}, 'x']"},
           {"'<%s>' % d.k ~ '<{:*>2}>'.format(d.k)", "<«v»><*«v»>"},
           {"a.format() ~ strftime_now(d.k)", "« é<b>\nv»"},
           {"a|e|indent('x', true)", "x« é&lt;b&gt;»\n"}}) {
    BOOST_TEST(marked("{{ " + expression + " }}") == expected);
  }
  BOOST_TEST(marked("{% macro m(v) %}<{{ v }}>{% endmacro %}{% set t %}{{ m(d.k) }}{% endset %}"
                    "{% filter upper %}x{{ t }}{% endfilter %}") == "X<«V»>");
}

BOOST_AUTO_TEST_SUITE_END()
