// A chat template, which is parsed and then run on fixed variables.
#include "base/refuse.hpp"
#include "fuzz/harness.hpp"
#include "jinja/rendering.hpp"
#include "jinja/snippets.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> snippets = test::jinja_snippets();
  std::erase_if(snippets, [](const std::string& source) { return !accepts(source); });
  return snippets;
}

void test_input(std::string_view bytes) {
  static const Json kVariables = parse_json("variables", test::jinja_file("variables.json"));
  const jinja::Text text =
      blame(scratch_folder().string(), [&] { return test::render_jinja(bytes, kVariables); });
  require(text.size() <= test::kTightLimits.output_bytes, "the text is within its limit");
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = text.end_of_run(start);
    require(is_utf8(text.view().substr(start, end - start)), "each origin has whole characters");
  }
}

}  // namespace ferrule::fuzz
