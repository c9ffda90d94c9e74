#include <algorithm>

#include "train_data.hpp"

using namespace ferrule::test;
using nlohmann::json;

namespace names_test {

const std::string kOdd = "a\"\n\x1b[2J\u009b\u2028z";
const std::string kOddShown = R"(a"\x0a\x1b[2J\xc2\x9b\xe2\x80\xa8z)";

/// All that these tests name is ASCII, once it is escaped.
void check_is_text(const Outcome& outcome) {
  const auto is_text = [](char byte) {
    return byte == '\n' || byte == '\t' || (byte >= ' ' && byte <= '~');
  };
  BOOST_TEST(std::ranges::all_of(outcome.out + outcome.err, is_text), outcome.out << outcome.err);
  BOOST_TEST((outcome.out + outcome.err).find("a\"\n") == std::string::npos);
}

struct Named {
  TempDir folder;
  std::string model = folder.path() / (kOdd + "\xff.safetensors");

  /// Trains on a table that has a row for each of these cells of labels, and returns its path.
  std::string learn(const std::string& name, const Words& cells) const {
    std::string text = "\"x\x1b[1m\",\"the\nlabel\"\n";
    for (size_t row = 0; row < 8 * cells.size(); ++row) {
      text += std::to_string(row % cells.size()) + "," + cells[row % cells.size()] + "\n";
    }
    const std::string table = folder.write(name, text);
    check_is_text(succeed({"train", "--data", table, "--label", "2", "--layers", "1", "--width",
                           "8", "--epochs", "1", "--out", model}));
    return table;
  }
};

}  // namespace names_test

BOOST_FIXTURE_TEST_SUITE(names_test, Named)

BOOST_AUTO_TEST_CASE(classes_columns_and_files_stay_text) {
  const std::string table = learn(kOdd + "\xff.csv", {"\"a\"\"\n\x1b[2J\u009b\u2028z\"", "plain"});
  for (const Words& words :
       {Words{"eval", model, "--data", table}, Words{"predict", model, table, "--top", "2"},
        Words{"inspect", model}}) {
    const Outcome shown = succeed(words);
    check_is_text(shown);
    check_contains(shown.out, kOddShown);
    check_is_text(succeed(words + Words{"--json"}));
  }
  const json predicted = json_lines(run_ferrule({"predict", model, table, "--json"})).at(0);
  BOOST_TEST(predicted.at("scores").contains(kOdd));
  BOOST_TEST(predicted.at("source").get<std::string>().ends_with(kOdd + "\uFFFD.csv:3"));
}

BOOST_AUTO_TEST_CASE(a_spreadsheet_finds_no_formula_in_predictions) {
  const std::string table = learn("t.csv", {"=1+1", "+A1", "-2+3", "@x", "\"\"\"q\"", "-1.5", "+"});
  const std::string line = lines_of(succeed({"predict", model, table, "--top", "7"}).out).at(0);
  for (const std::string cell : {"'=1+1", "'+A1", "'-2+3", "'@x", "'\"q", "-1.5", "+"}) {
    check_contains(line, "\t" + cell + "\t");
  }
}

BOOST_AUTO_TEST_CASE(a_refusal_is_one_line_whatever_it_quotes) {
  const std::string path = folder.path() / (kOdd + "\xff");
  for (const Words& words :
       {Words{"inspect", path}, Words{"train", "--data", path}, Words{"plan", path},
        Words{"backends", "--config", path}, Words{"conformance", path, path + "2"}, Words{kOdd}}) {
    const Outcome outcome = run_ferrule(words);
    BOOST_TEST(outcome.status == 2);
    check_is_text(outcome);
    BOOST_TEST(lines_of(outcome.err).back().starts_with("ferrule: "));
    check_contains(lines_of(outcome.err).back(), kOddShown);
  }
}

BOOST_AUTO_TEST_CASE(a_backend_named_by_its_path_stays_text) {
  const std::string library = folder.path() / (kOdd + "\xff.so");
  std::filesystem::copy(build_dir() / "lib/ferrule/libferrule_reference.so", library);
  const std::string table = folder.write("t.csv", sensor_table(12));
  for (const Words& words :
       {Words{"backends"}, Words{"conformance", "--only", "abs/f32/tail_1"},
        Words{"train", "--data", table, "--width", "4", "--epochs", "1", "--profile"}}) {
    const Outcome outcome = succeed(words + Words{"--backend", library});
    check_is_text(outcome);
    check_contains(outcome.out + outcome.err, kOddShown + "\\xff.so");
    check_is_text(succeed(words + Words{"--backend", library, "--json"}));
  }
}

BOOST_AUTO_TEST_CASE(a_case_file_stays_text) {
  const std::string header = R"({"__metadata__":{"op":"a\"\n\u001b[2J\u009b\u2028z"},)"
                             R"("in.0":{"dtype":"F32","shape":[0],"data_offsets":[0,0]},)"
                             R"("out.0":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}})";
  std::string length(8, 0);
  length[0] = static_cast<char>(header.size());
  folder.write(kOdd + ".safetensors", length + header);
  const Outcome outcome = run_ferrule({"conformance", "reference", "--cases", folder.path()});
  check_is_text(outcome);
  check_contains(outcome.out + outcome.err, kOddShown);
}

BOOST_AUTO_TEST_SUITE_END()
