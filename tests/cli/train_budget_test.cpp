#include <random>

#include "data/image_bytes.hpp"
#include "data/npy_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;

namespace train_budget_test {

std::string noise(size_t bytes) {
  std::minstd_rand random(bytes);
  std::string text(bytes, 0);
  // As part of a float, such a byte keeps it finite and ordinary.
  for (char& byte : text) byte = static_cast<char>(62 + random() % 3);
  return text;
}

/// Trains within the smallest budget that is accepted, and within some larger ones.
void check_budgets(const Words& data, const std::string& model) {
  BOOST_TEST_INFO_SCOPE(data.at(1) << " " << data.back());
  const Words words = Words{"train", "--epochs", "1", "--threads", "2", "--out", model} + data;
  const std::string lead = "the smallest that can is ";
  const std::string refusal = run_ferrule(words + Words{"--memory-budget", "1M"}).err;
  BOOST_REQUIRE_MESSAGE(refusal.find(lead) != std::string::npos, refusal);
  const size_t smallest = std::stoul(refusal.substr(refusal.find(lead) + lead.size()));
  for (const size_t budget : {smallest, smallest * 3 / 2, smallest * 5 / 2}) {
    const Outcome outcome = succeed(words + Words{"--memory-budget", std::to_string(budget) + "M"});
    BOOST_TEST(outcome.peak_bytes <= budget << 20);
  }
}

}  // namespace train_budget_test

BOOST_FIXTURE_TEST_SUITE(train_budget_test, TrainData)

BOOST_AUTO_TEST_CASE(plan_predicts_and_writes_nothing) {
  const auto lines = json_lines(run_ferrule(command({"--plan", "--json", "--out", model})));
  BOOST_REQUIRE(lines.size() == 1);
  BOOST_TEST(lines[0].at("parameters") == (16 + 1) * 48 + (48 + 1) * 48 + 2 * (48 + 1) * 4);
  BOOST_TEST(lines[0].at("weight_bytes") > 0);
  BOOST_TEST(lines[0].at("peak_bytes") > lines[0].at("tensor_bytes"));
  BOOST_TEST(lines[0].at("batch") == 20);
  BOOST_TEST(std::filesystem::is_empty(results.path()));

  check_contains(
      succeed({"train", "--data", folder.path(), "--arch", "lc", "--layers", "5", "--plan"}).out,
      "lc with channels 16,32,64,64,64\n");
}

BOOST_AUTO_TEST_CASE(sizes_have_binary_units) {
  for (const char* size : {"1.5M", "1.5MB", "1.5MiB", "1.5m", "1536K", "1572864"}) {
    check_refused(command({"--memory-budget", size}), "a memory budget of 1.5M cannot be met");
  }
  check_refused(command({"--memory-budget", "0.00146484375G"}), "budget of 1.5M cannot be met");
}

BOOST_AUTO_TEST_CASE(the_smallest_budget_that_it_names_is_kept,
                     *boost::unit_test::label("memory")) {
  const Words words{"train", "--data",   folder.path(), "--width",   "2000", "--limit",
                    "100",   "--epochs", "2",           "--threads", "2",    "--json"};
  const Outcome refused = run_ferrule(words + Words{"--memory-budget", "1M"});
  BOOST_TEST(refused.status == 2);
  const std::string lead = "the smallest that can is ";
  BOOST_REQUIRE_MESSAGE(refused.err.find(lead) != std::string::npos, refused.err);
  const size_t smallest = std::stoul(refused.err.substr(refused.err.find(lead) + lead.size()));
  BOOST_TEST(smallest <= 24);
  check_refused(words + Words{"--memory-budget", std::to_string(smallest - 1) + "M"}, lead);

  const Outcome kept =
      succeed(words + Words{"--memory-budget", std::to_string(smallest) + "M", "--out", model});
  BOOST_TEST(kept.peak_bytes <= smallest << 20);
  check_contains(kept.err, "idle weights in a scratch file");
  BOOST_TEST(accuracy_of(model) == accuracies(kept).at(1));
  BOOST_TEST(succeed(words).peak_bytes > smallest << 20);
}

BOOST_AUTO_TEST_CASE(the_budget_holds_for_photos, *boost::unit_test::label("memory")) {
  const std::string pixels = noise(size_t{160} * 160 * 3);
  const std::string png = Png{160, 160, pixels, PNG_COLOR_TYPE_RGB}.bytes();
  const std::string jpeg = Jpeg{160, 160, pixels, JCS_RGB, true}.bytes();
  for (int index = 0; index < 50; ++index) {
    results.write("photos/cat/" + std::to_string(index) + ".png", png);
    results.write("photos/dog/" + std::to_string(index) + ".jpg", jpeg);
  }
  check_budgets({"--data", results.path() / "photos", "--width", "64"}, model);
  const std::string original = results.write("original", read_file(model));
  check_budgets({"--data", results.path() / "photos", "--from", original}, model);
}

BOOST_AUTO_TEST_CASE(the_budget_holds_for_arrays_of_many_shapes,
                     *boost::unit_test::label("memory")) {
  struct Case {
    int32_t samples;
    std::string shape;
    size_t values;
    int32_t classes;
    Words flags;
  };
  for (const Case& each :
       {Case{120, "20000", 20000, 3, {"--width", "64"}},
        Case{3000, "8", 8, 1500, {"--width", "128"}},
        Case{2500, "300", 300, 2, {"--batch", "2000"}},
        Case{60, "3, 24, 24", 1728, 12, {"--arch", "lc", "--channels", "8,8"}}}) {
    std::vector<int32_t> labels(each.samples);
    for (int32_t index = 0; index < each.samples; ++index) labels[index] = index % each.classes;
    const std::string count = std::to_string(each.samples) + ", ";
    results.write("y.npy", npy("<i4", count, bytes_of(labels)));
    const std::string samples = results.write(
        "x.npy", npy("<f4", count + each.shape, noise(each.values * each.samples * 4)));
    check_budgets(Words{"--data", samples} + each.flags, model);
  }
}

BOOST_AUTO_TEST_SUITE_END()
