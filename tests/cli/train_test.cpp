#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "run.hpp"
#include "support/files.hpp"
#include "tinyfoa/idx_bytes.hpp"

using namespace ferrule::test;
using Words = std::vector<std::string>;

namespace {

struct Data {
  TempDir folder;
  std::string training = write("train", 600, 1);
  std::string test = write("t10k", 200, 2);

  std::string write(const std::string& split, uint32_t count, uint32_t seed) const {
    const Stripes data(count, seed);
    folder.write(split + "-labels-idx1-ubyte", idx_bytes(8, {count}, data.labels));
    return folder.write(split + "-images-idx3-ubyte", idx_bytes(8, {count, 4, 4}, data.images));
  }

  Words command(const Words& more) const {
    Words words{"train", "--data", folder.path(), "--width", "48", "--lr", "1e-2", "--batch", "20"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
};

// Also checks the shape of every line.
std::vector<double> accuracies(const Outcome& outcome) {
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  std::vector<double> found;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json result = nlohmann::json::parse(line);
    BOOST_TEST(result.at("layer").get<size_t>() == found.size());
    BOOST_TEST(result.at("train_seconds").get<double>() > 0);
    found.push_back(result.at("test_accuracy"));
  }
  return found;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(train_test, Data)

BOOST_AUTO_TEST_CASE(prints_a_json_line_for_each_layer) {
  const Outcome outcome =
      run_ferrule(command({"--layers", "3", "--epochs", "2", "--schedule", "freeze", "--backend",
                           "highway", "--strict", "--threads", "2", "--json"}));
  const std::vector<double> found = accuracies(outcome);
  BOOST_TEST(found.size() == 3);
  for (const double accuracy : found) BOOST_TEST((accuracy > 0.9 && accuracy <= 1));
  for (const char* part : {"backend: highway (", "; 2 threads", "layer 3/3, epoch 2/2: 100%"}) {
    check_contains(outcome.err, part);
  }
  BOOST_TEST(outcome.err.find_first_of("\r\033") == std::string::npos);
  BOOST_TEST(outcome.err.find("fallback") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(draws_a_bar_on_a_terminal) {
  const Outcome outcome = run_ferrule(command({"--layers", "1", "--limit", "50"}), true);
  BOOST_TEST(outcome.status == 0);
  check_contains(outcome.err, "50 training and 200 test samples");
  check_contains(outcome.err, "layer 1/1, epoch 1/1 [####");
  BOOST_TEST(outcome.out.starts_with("layer 1/1: test accuracy "));
}

BOOST_AUTO_TEST_CASE(one_line_of_configuration_swaps_the_provider) {
  // A run this short is far from perfect accuracy, so that agreement means something.
  const auto run = [&](const Words& choice) {
    Words words = command({"--limit", "40", "--json"});
    words.insert(words.end(), choice.begin(), choice.end());
    return run_ferrule(words);
  };
  const Outcome usual = run({});
  const Outcome swapped = run({"--config", folder.write("one.toml", R"(chain = ["reference"])")});
  check_contains(usual.err, "backend: highway");
  check_contains(swapped.err, "backend: reference");
  BOOST_TEST(swapped.err.find("highway") == std::string::npos);
  BOOST_TEST(accuracies(usual).at(1) < 0.9);
  BOOST_TEST(accuracies(swapped) == accuracies(usual), boost::test_tools::per_element());
  BOOST_TEST((accuracies(run({"--seed", "1"})) != accuracies(usual)));
}

BOOST_AUTO_TEST_CASE(reports_fallbacks_and_strict_forbids_them) {
  const std::string chain = (build_dir() / "tests/plugins/libcli_idle.so").string() + ",reference";
  const Outcome lenient = run_ferrule(command({"--limit", "20", "--backend", chain}));
  BOOST_TEST(lenient.status == 0);
  check_contains(lenient.err, "fallback: linear ran on reference in ");

  const Outcome strict = run_ferrule(command({"--backend", chain, "--strict"}));
  BOOST_TEST(strict.status == 1);
  check_contains(strict.err, "strict");
}

BOOST_AUTO_TEST_CASE(takes_files_in_place_of_a_folder) {
  const Outcome outcome =
      run_ferrule({"train", "--data", test, "--test", training, "--width", "8", "--json"});
  BOOST_TEST(accuracies(outcome).size() == 2);
  check_contains(outcome.err, "200 training and 600 test samples of shape [4, 4], in 4 classes");
  check_refused({"train", "--data", training}, "name one with --test");
}

BOOST_AUTO_TEST_CASE(names_a_missing_or_damaged_file) {
  check_refused({"train", "--data", folder.path() / "absent"}, "absent: No such file");
  folder.write(test, read_file(test).substr(0, 100));
  check_refused(command({}), test + ": it is truncated");
  std::filesystem::remove(test);
  check_refused(command({}), "the samples for these labels are missing");
}

BOOST_AUTO_TEST_CASE(profile_and_verify_report_on_standard_error) {
  const Outcome outcome = run_ferrule(command({"--profile", "--verify", "--json"}));
  BOOST_TEST(accuracies(outcome).size() == 2);
  for (const char* part : {"fallbacks", "\nadam_step ", " highway ", "\ntotal ", "call agreed"}) {
    check_contains(outcome.err, part);
  }
}

BOOST_AUTO_TEST_SUITE_END()
