#include <algorithm>

#include "data/idx_bytes.hpp"
#include "data/image_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;

namespace predict_test {

struct Trained : TrainData {
  Trained() { succeed(command({"--epochs", "20", "--out", model})); }
};

}  // namespace predict_test

BOOST_AUTO_TEST_SUITE(predict_test)

BOOST_FIXTURE_TEST_CASE(a_sample_scores_the_same_alone_and_in_a_batch, Trained) {
  const auto together = json_lines(run_ferrule({"predict", model, test, "--json"}));
  BOOST_REQUIRE(together.size() == 200);

  // More inputs than the command keeps open.
  const Stripes data(200, 2);
  Words words{"predict", model, "--json"};
  for (size_t index = 0; index < 100; ++index) {
    words.push_back(results.write(std::to_string(index) + "-images-idx3-ubyte",
                                  idx_bytes(8, {1, 4, 4}, data.images.substr(index * 16, 16))));
  }
  const auto alone = json_lines(run_ferrule(words));
  BOOST_REQUIRE(alone.size() == 100);
  for (size_t index = 0; index < alone.size(); ++index) {
    BOOST_TEST(alone[index].at("scores") == together[index].at("scores"));
    check_contains(alone[index].at("source"), words[index + 3]);
  }
}

BOOST_FIXTURE_TEST_CASE(scores_are_probabilities_with_the_best_first, Trained) {
  for (const auto& line :
       json_lines(run_ferrule({"predict", model, test, "--top", "9", "--json"}))) {
    BOOST_REQUIRE(line.at("top").size() == 4);
    BOOST_TEST(line.at("label") == line.at("top").at(0));
    double sum = 0;
    double previous = line.at("score");
    for (const std::string label : line.at("top")) {
      const double score = line.at("scores").at(label);
      BOOST_TEST(score <= previous);
      sum += previous = score;
    }
    BOOST_TEST(sum == 1, boost::test_tools::tolerance(1e-5));
  }
  const Words lines = lines_of(succeed({"predict", model, test, "--top", "2"}).out);
  BOOST_TEST(lines.size() == 200);
  BOOST_TEST(lines.at(3).starts_with(test + "[3]\t3\t"));
  BOOST_TEST(std::ranges::count(lines.at(3), '\t') == 4);
}

BOOST_FIXTURE_TEST_CASE(reads_png_and_jpeg_images, Trained) {
  const std::string pixels = Stripes(3, 2).images.substr(32);
  const std::string png = results.write("third.png", Png{4, 4, pixels}.bytes());
  const std::string jpeg = results.write("third.jpg", Jpeg{4, 4, pixels}.bytes());
  const auto lines = json_lines(run_ferrule({"predict", model, png, jpeg, test, "--json"}));
  BOOST_TEST(lines.at(0).at("source") == png);
  BOOST_TEST(lines.at(0).at("scores") == lines.at(4).at("scores"));
  BOOST_TEST(lines.at(1).at("label") == "2");
}

BOOST_FIXTURE_TEST_CASE(a_bad_input_comes_before_any_result, Trained) {
  check_refused({"predict", model, test, folder.path() / "absent.png"}, "absent.png");
  check_refused({"predict", model}, "INPUT is required");
}

BOOST_FIXTURE_TEST_CASE(finds_columns_by_name_and_escapes_labels, TrainData) {
  std::string rows = sensor_table(90);
  for (size_t found = 0; (found = rows.find("walk")) != std::string::npos;) {
    rows.replace(found, 4, "w\033[2J");
  }
  const std::string table = results.write("sensors.csv", rows);
  succeed({"train", "--data", table, "--label", "2", "--ignore", "id", "--lr", "1e-2", "--batch",
           "10", "--out", model});

  const std::string fresh = results.write("new\nrows.csv", "z,y,x\n108,8,8\n8,108,8\n8,8,108\n");
  const Words lines = lines_of(succeed({"predict", model, fresh}).out);
  BOOST_REQUIRE(lines.size() == 3);
  check_contains(lines[0], "\trun\t");
  check_contains(lines[1], "\tw\\x1b[2J\t");
  check_contains(lines[2], "\tidle\t");
  check_contains(succeed({"eval", model, "--data", table}).out, "w\\x1b[2J");
}

BOOST_FIXTURE_TEST_CASE(stops_at_pixels_on_another_scale, Trained) {
  const std::string dim = results.write(
      "dim-images-idx3-ubyte", idx_bytes(8, {1, 4, 4}, std::string(8, 0) + std::string(8, 1)));
  check_refused({"predict", model, test, dim},
                dim + ": the input is on another scale: it runs from 0 to 1, but");
  BOOST_TEST(lines_of(succeed({"predict", model, dim, "--any-scale"}).out).size() == 1);
}

BOOST_FIXTURE_TEST_CASE(every_command_stops_at_a_column_in_other_units, TrainData) {
  const std::string table = results.write("sensors.csv", sensor_table(90));
  const Words train{"train", "--label", "state", "--ignore", "id", "--width", "8", "--epochs", "1"};
  succeed(train + Words{"--data", table, "--out", model});

  const std::string other =
      results.write("other.csv", "state,x,y,z\nidle,108,80000,8\nwalk,8,90000,8\n");
  for (const Words& words :
       {Words{"predict", model, other}, Words{"eval", model, "--data", other},
        train + Words{"--data", table, "--test", other},
        Words{"train", "--from", model, "--data", other, "--holdout", "0", "--epochs", "1"}}) {
    check_refused(words, "column \"y\" is on another scale: it runs from 80000 to 90000");
    succeed(words + Words{"--any-scale"});
  }
  const std::string one = results.write("one.csv", "state,x,y,z\nidle,108,8,8\n");
  succeed({"eval", model, "--data", one});
  succeed({"predict", model, one});
}

BOOST_AUTO_TEST_SUITE_END()
