// The chat templates that llama.cpp and trl collect. make_template_hashes.py records what
// transformers makes of them.

#include <sstream>

#include "base/json.hpp"
#include "base/text.hpp"
#include "ferrule/chat.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;

namespace templates_test {

/// FNV-1a.
std::string hash_of(const std::string& text) {
  uint32_t hash = 0x811C9DC5;
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x01000193;
  return fmt::format("{:08x}", hash);
}

std::string outcome(const std::string& source, const language::Chat& chat) {
  try {
    return hash_of(language::ChatFormat(source, {2031, 3, 7}).render(chat));
  } catch (const InputError& error) {
    BOOST_TEST_INFO(error.what());
    return "refused";
  }
}

}  // namespace templates_test

BOOST_AUTO_TEST_SUITE(templates_test)

BOOST_AUTO_TEST_CASE(published_templates_give_transformers_text) {
  const std::filesystem::path folder = test::source_dir() / "tests/models";
  const Json chats = parse_json("chats", test::read_file(folder / "template_chats.json"));
  std::istringstream lines(test::read_file(folder / "template_hashes.txt"));
  int templates = 0;
  for (std::string line; std::getline(lines, line); ++templates) {
    const std::vector<std::string> fields = split_text(line, '\t');
    BOOST_TEST_INFO_SCOPE(fields[0]);
    const std::string source = test::read_file(FERRULE_MODEL_CACHE "/" + fields[0]);
    BOOST_REQUIRE(!source.empty() && fields.size() == chats.size() + 1);
    for (size_t index = 0; index < chats.size(); ++index) {
      BOOST_TEST(outcome(source, language::Chat::from_json(chats[index].dump())) ==
                 fields[index + 1]);
    }
  }
  BOOST_TEST(templates > 250);
}

BOOST_AUTO_TEST_SUITE_END()
