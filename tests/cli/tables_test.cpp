#include "data/image_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(tables_test, TrainData)

BOOST_AUTO_TEST_CASE(a_saved_model_encodes_its_columns_as_in_training) {
  std::string rows = "visit,plan,paid,age,label\n";
  for (int row = 0; row < 240; ++row) {
    const bool is_yearly = row % 3 == 0;
    const bool has_paid = row % 2 == 0;
    rows += std::to_string(row) + (is_yearly ? ",Yearly" : ",Monthly") +
            (has_paid ? ",TRUE," : ",FALSE,") + (row % 5 == 0 ? "" : std::to_string(20 + row % 7)) +
            (is_yearly  ? ",stay\n"
             : has_paid ? ",pause\n"
                        : ",leave\n");
  }
  const std::string table = results.write("plans.csv", rows);
  check_refused({"train", "--data", table}, "--fill-blanks");
  const Outcome trained = succeed(
      {"train", "--data", table, "--fill-blanks", "--width", "64", "--out", model, "--json"});
  check_contains(trained.err, "of shape [5]");
  BOOST_TEST(accuracies(trained).back() == 1);

  const std::string fresh =
      results.write("new.csv", "Age;Paid;Plan\n;yes;monthly\n22;no;monthly\n25;no;YEARLY\n");
  Words labels;
  for (const auto& line : json_lines(run_ferrule({"predict", model, fresh, "--json"})))
    labels.push_back(line.at("label"));
  BOOST_TEST(labels == Words({"pause", "leave", "stay"}));
  check_contains(succeed({"train", "--data", table, "--fill-blanks", "--keep", "visit", "--width",
                          "8", "--epochs", "1"})
                     .err,
                 "of shape [6]");
}

BOOST_AUTO_TEST_CASE(each_command_reads_the_encoding_that_it_is_given) {
  std::string rows = "x;label\r\n";
  for (int row = 0; row < 60; ++row) {
    rows += std::to_string(row % 2 * 9) + "," + std::to_string(row % 7) +
            (row % 2 == 1 ? ";\xE4\xE0\r\n" : ";\xED\xE5\xF2\r\n");
  }
  const std::string table = results.write("answers.csv", rows);
  check_refused({"train", "--data", table}, "--encoding");
  succeed({"train", "--data", table, "--test", table, "--encoding", "windows-1251", "--width", "64",
           "--out", model});
  check_contains(succeed({"eval", model, "--data", table, "--encoding", "windows-1251"}).out,
                 "accuracy 100.00%");

  std::string wide = "\xFF\xFE";
  for (const char letter : std::string("x\n9.1\n0.1\n")) wide += {letter, '\0'};
  const std::string out =
      succeed({"predict", model, results.write("new.csv", wide), "--encoding", "utf-16"}).out;
  check_contains(out, ":2\tда\t");
  check_contains(out, ":3\tнет\t");
}

BOOST_AUTO_TEST_CASE(a_saved_model_sees_the_low_bits_of_a_png) {
  for (int index = 0; index < 60; ++index) {
    // Both classes are 115 in 8 bits.
    const std::string value{'\x73', static_cast<char>(index % 2 * 80 + index / 4)};
    results.write("deep/" + std::to_string(index % 2) + "/" + std::to_string(index) + ".png",
                  Png{2, 1, value + value, PNG_COLOR_TYPE_GRAY, 16}.bytes());
  }
  const std::string images = results.path() / "deep";
  succeed({"train", "--data", images, "--width", "64", "--out", model});
  check_contains(succeed({"eval", model, "--data", images}).out, "accuracy 100.00%");
}

BOOST_AUTO_TEST_SUITE_END()
