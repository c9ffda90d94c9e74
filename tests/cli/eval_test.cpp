#include <map>

#include "data/idx_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(eval_test, TrainData)

BOOST_AUTO_TEST_CASE(a_saved_model_has_the_accuracy_of_its_training) {
  for (const Words& network :
       {Words{"--width", "48"}, Words{"--arch", "lc", "--channels", "4,4"}}) {
    const std::vector<double> trained = accuracies(run_ferrule(
        Words{"train", "--data", folder.path(), "--epochs", "2", "--out", model, "--json"} +
        network));
    BOOST_TEST(accuracy_of(model) == trained.at(1));
  }
}

BOOST_AUTO_TEST_CASE(the_confusion_counts_what_predict_says) {
  succeed(command({"--limit", "40", "--epochs", "1", "--out", model}));
  std::map<std::pair<std::string, std::string>, int> expected;
  int index = 0;
  for (const auto& line : json_lines(run_ferrule({"predict", model, test, "--json"}))) {
    ++expected[{std::to_string(index++ % 4), line.at("label")}];
  }
  BOOST_TEST(expected.size() > 4);

  const auto result =
      json_lines(run_ferrule({"eval", model, "--data", folder.path(), "--json"})).at(0);
  BOOST_TEST(result.at("samples") == 200);
  BOOST_TEST(result.at("classes") == nlohmann::json({"0", "1", "2", "3"}));
  BOOST_TEST(result.at("confusion").size() == expected.size());
  for (const auto& cell : result.at("confusion")) {
    BOOST_TEST(cell.at("count") == expected.at({cell.at("true"), cell.at("predicted")}));
  }
  BOOST_TEST(result.at("recall").at(2).get<double>() == (expected[{"2", "2"}] / 50.0));
}

BOOST_AUTO_TEST_CASE(a_table_keeps_its_text_labels) {
  const std::string table = results.write("sensors.csv", sensor_table(90));
  const Outcome trained = succeed({"train", "--data", table, "--label", "state", "--ignore", "id",
                                   "--lr", "1e-2", "--batch", "10", "--out", model});
  check_contains(trained.err, "of shape [3], in 3 classes from column \"state\"");
  BOOST_TEST(succeed({"eval", model, "--data", table}).out ==
             "accuracy 100.00% on 90 samples\n\n"
             "true \\ predicted  idle  run  walk   recall\n"
             "idle                30    0     0  100.00%\n"
             "run                  0   30     0  100.00%\n"
             "walk                 0    0    30  100.00%\n");
}

BOOST_AUTO_TEST_CASE(many_classes_get_a_short_line_each) {
  std::string rows = "x,y,label\n";
  for (int row = 0; row < 600; ++row) {
    rows += std::to_string(row % 17) + "," + std::to_string(row % 7) + ",kind" +
            std::to_string(row % 300) + "\n";
  }
  const std::string table = results.write("many.csv", rows);
  succeed({"train", "--data", table, "--test", table, "--epochs", "1", "--out", model});
  const Words lines = lines_of(succeed({"eval", model, "--data", table}).out);
  BOOST_TEST(lines.size() == 303);
  check_contains(lines.at(2), "most often taken for");
  for (const std::string& line : lines) BOOST_TEST(line.size() <= 80);
}

BOOST_AUTO_TEST_CASE(refuses_a_damaged_model_and_unfit_data) {
  succeed(command({"--epochs", "1", "--out", model}));
  const std::string whole = read_file(model);
  for (const std::string& bytes : {std::string(), std::string("not a model at all"),
                                   whole.substr(0, 100), whole.substr(0, whole.size() - 1)}) {
    const std::string damaged = results.write("damaged", bytes);
    check_refused({"eval", damaged, "--data", test}, damaged + ": ");
    check_refused({"predict", damaged, test}, damaged + ": ");
    check_refused({"train", "--from", damaged, "--data", test}, damaged + ": ");
  }

  results.write("big-labels-idx1-ubyte", idx_bytes(8, {1}, "\1"));
  const std::string big =
      results.write("big-images-idx3-ubyte", idx_bytes(8, {1, 5, 5}, std::string(25, 'a')));
  check_refused({"eval", model, "--data", big}, "[5, 5]");
  check_refused({"predict", model, test, big}, "[5, 5]");
}

BOOST_AUTO_TEST_SUITE_END()
