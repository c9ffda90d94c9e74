#include "train_data.hpp"

using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(fine_tuning_test, TrainData)

BOOST_AUTO_TEST_CASE(in_place_it_keeps_absent_classes_and_adds_a_new_one) {
  const std::string table = results.write("t.csv", sensor_table(90));
  succeed({"train", "--data", table, "--label", "state", "--ignore", "id", "--width", "64", "--out",
           model});
  std::string rows = "state,x,y,z\nidle,108,8,8\nidle,104,9,3\n";
  for (int row = 0; row < 6; ++row) rows += "jump,10" + std::to_string(row) + ",110,105\n";
  const std::string fresh = results.write("new.csv", rows);
  const Words tune{"train", "--from", model, "--holdout", "0", "--data", fresh};

  const auto line = json_lines(succeed(tune + Words{"--json"})).back();
  BOOST_TEST(line.at("accuracy_before") == 0.25);
  BOOST_TEST(line.at("accuracy_after") == 1);
  BOOST_TEST(line.at("earlier_accuracy_before").get<double>() > 0.99);
  BOOST_TEST(line.at("earlier_accuracy_after").get<double>() > 0.99);

  const Outcome outcome = succeed(tune + Words{"--out", model});
  check_contains(outcome.out, "training accuracy: 25.00% before, 100.00% after");
  check_contains(outcome.err, "adding \"jump\"");
  check_contains(outcome.err, "it has no samples of \"run\", \"walk\"");
  for (const std::string& data : {table, fresh}) {
    BOOST_TEST(json_lines(succeed({"eval", model, "--data", data, "--json"}))[0].at("accuracy") ==
               1);
  }
}

BOOST_AUTO_TEST_CASE(a_model_of_the_first_release_needs_all_of_its_classes) {
  const auto stored = source_dir() / "tests/cli/first_format";
  const std::string bytes = read_file(stored / "table.safetensors");
  const std::string table = stored / "table.csv";
  const std::string old = results.write("old.safetensors", bytes);
  const Words tune{"train", "--from", old, "--data", table, "--holdout", "0", "--out", old};
  check_refused(tune + Words{"--limit", "6"}, "a model of release 1.0 keeps no statistics");
  BOOST_TEST((read_file(old) == bytes));

  const auto line = json_lines(succeed(tune + Words{"--json"})).back();
  BOOST_TEST(line.at("accuracy_after") >= line.at("accuracy_before"));
  BOOST_TEST(!line.contains("earlier_accuracy_after"));
  // The result has statistics.
  succeed(tune + Words{"--limit", "6"});
}

BOOST_AUTO_TEST_SUITE_END()
