#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "tables.hpp"

using namespace ferrule;
using namespace ferrule::test;

BOOST_AUTO_TEST_SUITE(log_test)

using Texts = std::vector<std::string>;

/// Neither a clock nor a constant.
std::string wobble(int row) { return std::to_string(row * 37 % 101); }

/// Rows of "who,x,label".
std::string stretch(const std::string& who, const std::string& label, int rows) {
  std::string text;
  for (int row = 0; row < rows; ++row) text += who + "," + wobble(row) + "," + label + "\n";
  return text;
}

/// Each sample's lines, such as "2-5".
Texts lines_of(const data::Dataset& data) {
  Texts all;
  for (int64_t index = 0; index < data.size(); ++index) {
    const std::string source = data.describe(index);
    all.push_back(source.substr(source.rfind(':') + 1));
  }
  return all;
}

float feature(const Table& table, const std::string& name, size_t sample = 0) {
  const Texts& names = table.schema.feature_names;
  const size_t place = std::ranges::find(names, name) - names.begin();
  BOOST_REQUIRE_MESSAGE(place < names.size(), "there is no feature " << name);
  return table.values.at(sample * names.size() + place);
}

BOOST_AUTO_TEST_CASE(a_window_has_one_label_and_one_group) {
  const Table table("who,x,label\n" + stretch("ann", "sit", 7) + stretch("ann", "run", 4) +
                        stretch("bob", "run", 5) + stretch("bob", "", 9) + stretch("cy", "hop", 3),
                    {.window = 4, .group_column = "who"});
  BOOST_TEST(lines_of(*table.data) == Texts({"2-5", "4-7", "9-12", "13-16"}));
  BOOST_TEST(table.labels == Texts({"sit", "sit", "run", "run"}));
  BOOST_TEST(table.schema.class_names == Texts({"run", "sit"}));
  BOOST_TEST(table.data->origin(3)->group == "bob");
  BOOST_TEST(table.noted("14 of its 28 rows fill no window of 4"));
  BOOST_TEST(table.noted("no stretch of \"hop\" fills a window"));
  BOOST_TEST(table.noted("no window fills in the group \"cy\""));
  for (const std::string& name : table.schema.feature_names) BOOST_TEST(name.starts_with("x:"));
}

BOOST_AUTO_TEST_CASE(a_long_hop_passes_over_rows) {
  const Table table("who,x,label\n" + stretch("a", "sit", 9) + stretch("a", "run", 3),
                    {.window = 3, .hop = 5});
  BOOST_TEST(lines_of(*table.data) == Texts({"2-4", "7-9", "11-13"}));
  BOOST_TEST(table.noted("3 of its 12 rows"));
}

BOOST_AUTO_TEST_CASE(groups_may_take_turns_with_clocks_of_their_own) {
  std::string text = "t,who,x,label\n";
  for (int row = 0; row < 40; ++row) {
    const std::string label = row < 20 ? ",sit\n" : ",run\n";
    text += std::to_string(9000 + 20 * row + row % 3) + ",1," + wobble(row) + label;
    text += std::to_string(20 * row) + (row % 2 == 0 ? ",2,-" : ",2.0,-") + wobble(row) + label;
  }
  const Table table(text, {.window = 20, .group_column = "who"});
  BOOST_TEST(lines_of(*table.data) == Texts({"2-40", "3-41", "42-80", "43-81"}));
  BOOST_TEST(feature(table, "x:min", 0) == 0);
  BOOST_TEST(feature(table, "x:max", 1) == 0);
  BOOST_TEST(table.noted("column 1 (\"t\") is left out"));
}

BOOST_AUTO_TEST_CASE(features_have_their_textbook_values) {
  const Table table(
      "x,y,c,label\n1,10,red,a\n4,4,red,a\n2,8,blue,a\n9,-6,red,a\n4,4,red,a\n"
      "7,7,red,b\n7,7,red,b\n7,7,red,b\n7,7,red,b\n7,7,red,b\n",
      {.window = 5});
  // x lies -3, 0, -2, 5 and 0 from its mean, and steps by 3, -2, 7 and -5.
  const double variance = 38 / 5.0;
  for (const auto& [name, value] : std::vector<std::pair<std::string, double>>{
           {"x:min", 1},
           {"x:quartile 1", 2},
           {"x:median", 4},
           {"x:max", 9},
           {"x:mean", 4},
           {"x:spread", std::pow(variance, 0.25)},
           {"x:skew", std::asinh(90 / 5.0 / std::pow(variance, 1.5))},
           {"x:flatness", 2 / std::sqrt(variance)},
           {"x:change 1", std::sqrt(87 / 4.0 / variance)},
           {"x:lean", (9 - 4 + 49 - 25) / 87.0},
           {"x:with y", -1},
           {"c=blue", 0.2}}) {
    BOOST_TEST(std::abs(feature(table, name) - value) < 1e-5, name);
  }
  BOOST_TEST(feature(table, "x:mean", 1) == 7);
  BOOST_TEST(feature(table, "x:with y", 1) == 0);
  BOOST_TEST(std::ranges::all_of(table.values, [](float value) { return std::isfinite(value); }));

  const std::vector<float> rows{1, 10, 1, 4, 4, 1, 2, 8, 0, 9, -6, 1, 4, 4, 1};
  const std::vector<float> sample = data::sample_from(table.schema, rows);
  BOOST_TEST(std::equal(sample.begin(), sample.end(), table.values.begin()));
  CHECK_ERROR(InputError, data::sample_from(table.schema, std::span(rows).first(3)),
              "takes 15 readings, not 3");
  CHECK_ERROR(InputError, data::sample_from(table.schema, std::vector<float>(15, 2)),
              "whole numbers from 0 to 1");
}

BOOST_AUTO_TEST_CASE(features_tell_the_pitch_and_the_turn_but_not_the_phase) {
  std::string text = "x,y,label\n";
  for (int row = 0; row < 384; ++row) {
    const double angle = 2 * std::numbers::pi * (row < 256 ? 10 : -28) * row / 128;
    text += std::to_string(std::cos(angle)) + "," + std::to_string(std::sin(angle)) +
            (row < 256 ? ",left\n" : ",right\n");
  }
  const Table table(text, {.window = 128, .hop = 37});
  BOOST_TEST(table.data->size() == 5);
  for (const std::string& name : table.schema.feature_names) {
    for (size_t sample = 1; sample < 4; ++sample) {
      // Its 8.7 cycles of slow changes may have half a cycle more of rises than of falls, or fewer.
      const double bound = name.ends_with("slow lean") ? 1 / 8.7 : 0.06;
      BOOST_TEST(std::abs(feature(table, name, sample) - feature(table, name)) < bound, name);
    }
  }
  BOOST_TEST(feature(table, "x:band 12") > 0.99);
  BOOST_TEST(feature(table, "x:band 32") < 0.05);
  BOOST_TEST(feature(table, "x:band 32", 4) > 0.99);
  BOOST_TEST(feature(table, "x:ahead of y") > 0.9);
  BOOST_TEST(feature(table, "x:ahead of y", 4) < -0.7);
}

BOOST_AUTO_TEST_CASE(a_blank_or_a_sentinel_repeats_the_reading_before_it) {
  const auto log_with = [](const std::string& gap) {
    std::string text = "x,label\n";
    for (int row = 0; row < 80; ++row) {
      const bool is_gap = row % 20 == 0 || row % 20 == 7;
      const std::string bridge = wobble(row % 20 == 0 ? row + 1 : row - 1);
      text += (!is_gap           ? wobble(row)
               : gap == "bridge" ? bridge
                                 : gap) +
              (row < 40 ? ",a\n" : ",b\n");
    }
    return text;
  };
  const Table clean(log_with("bridge"), {.window = 20, .hop = 20});
  const Table coded(log_with("-999"), {.window = 20, .hop = 20});
  const Table blank(log_with(""), {.fill_blanks = true, .window = 20, .hop = 20});
  BOOST_TEST(coded.noted("line 2, column 1 (\"x\"): -999 is taken as a missing reading in 8 rows"));
  BOOST_TEST(coded.values == blank.values);
  BOOST_TEST(feature(coded, "x:missing") == 0.1F);
  for (const std::string& name : clean.schema.feature_names) {
    BOOST_TEST(feature(coded, name, 3) == feature(clean, name, 3), name);
  }
  CHECK_ERROR(InputError, Table(log_with(""), {.window = 20}), "--fill-blanks");
}

BOOST_AUTO_TEST_CASE(every_size_of_window_fills_all_of_its_features) {
  for (const int rows : {2, 3, 4, 7, 64, 65, 1000}) {
    std::string text;
    for (int row = 0; row < 2 * rows; ++row) {
      for (int column = 0; column < 11; ++column) text += wobble(row * (column + 2)) + ".5,";
      text += row < rows ? "a\n" : "b\n";
    }
    const Table table(text, {.label_column = "12", .window = rows});
    BOOST_TEST(table.data->size() == 2);
    // The last is a band of the spectrum, which is never 0.
    BOOST_TEST(table.values.back() > 0.03);
    BOOST_TEST(table.values.back() < 1.01);
  }
}

BOOST_AUTO_TEST_CASE(a_holdout_takes_whole_groups_and_no_class_s_last) {
  std::string text = "who,x,label\n" + stretch("0", "rare", 8);
  for (int who = 0; who < 10; ++who) {
    text += stretch(std::to_string(who), "sit", 8) + stretch(std::to_string(who), "run", 8);
  }
  std::set<std::set<int>> choices;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    Table table(text, {.window = seed % 2 == 0 ? 4 : 0, .group_column = "who"});
    const int64_t samples = table.data->size();
    const data::HeldOut sets = data::hold_out(std::move(table.data), 0.2, seed);
    const auto subject_of = [](const std::string& at) {
      return std::max(0, std::stoi(at) - 10) / 16;
    };
    std::set<int> tested;
    for (const std::string& lines : lines_of(*sets.test)) tested.insert(subject_of(lines));
    BOOST_TEST(tested.size() == 2);
    BOOST_TEST(!tested.contains(0));
    BOOST_TEST(sets.training->size() + sets.test->size() == samples);
    for (const std::string& lines : lines_of(*sets.training))
      BOOST_TEST(!tested.contains(subject_of(lines)));
    choices.insert(tested);
  }
  BOOST_TEST(choices.size() > 4);
}

BOOST_AUTO_TEST_CASE(without_groups_no_row_is_on_both_sides) {
  Table table(
      "who,x,label\n" + stretch("a", "sit", 13) + stretch("a", "run", 5) + stretch("a", "hop", 4),
      {.window = 4, .hop = 1});
  const data::HeldOut sets = data::hold_out(std::move(table.data), 0.2, 0);
  BOOST_TEST(lines_of(*sets.test) == Texts({"10-13", "11-14"}));
  BOOST_TEST(lines_of(*sets.training) ==
             Texts({"2-5", "3-6", "4-7", "5-8", "6-9", "15-18", "16-19", "20-23"}));
}

BOOST_AUTO_TEST_CASE(a_schema_brings_its_window_and_its_group) {
  const std::string rows = stretch("a", "sit", 5) + stretch("b", "sit", 5) + stretch("b", "run", 4);
  const Table trained("who,x,label\n" + rows, {.window = 4, .group_column = "who"});
  for (const std::string header : {"who,x,label\n", "\n"}) {
    for (const bool labelled : {true, false}) {
      const Table again(header + rows, {.schema = trained.schema, .labelled = labelled});
      BOOST_TEST(lines_of(*again.data) == Texts({"2-5", "7-10", "12-15"}));
      BOOST_TEST(again.values == trained.values);
    }
  }
  const Table bare("x\n1\n2\n3\n4\n5\n", {.schema = trained.schema, .labelled = false, .hop = 1});
  BOOST_TEST(lines_of(*bare.data) == Texts({"2-5", "3-6"}));
  CHECK_ERROR(InputError, Table("x\n1\n", {.schema = trained.schema, .window = 5}),
              "reads windows of 4 rows");
  CHECK_ERROR(InputError,
              Table("who,x,label\n" + rows, {.schema = trained.schema, .group_column = "x"}),
              "reads it as a feature");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_cut_or_divided_is_refused) {
  const std::string text = "who,x,label\n" + stretch("a", "sit", 6) + stretch("a", "run", 4);
  CHECK_ERROR(InputError, Table(text, {.window = 7}),
              "longest stretch of one label and group has 6");
  CHECK_ERROR(InputError, Table(text, {.window = 5}), "\"run\" fills a window of 5 rows, which");
  CHECK_ERROR(InputError, Table(text, {.window = 1}), "from 2 to 65536 rows");
  CHECK_ERROR(InputError, Table(text, {.hop = 2}), "--hop needs windows");
  CHECK_ERROR(InputError, Table(text, {.group_column = "whom"}), "no column \"whom\" for --group");
  CHECK_ERROR(InputError, Table(text, {.kept_columns = {"who"}, .group_column = "who"}),
              "never a feature");
  CHECK_ERROR(InputError, Table(text + ",1,run\n", {.group_column = "who"}),
              "line 12, column 1 (\"who\"): the group is missing");
  CHECK_ERROR(InputError, data::hold_out(Table(text, {.group_column = "who"}).data, 0.2, 0),
              "no group can be held out");
  CHECK_ERROR(InputError, data::hold_out(Table(text, {.window = 4}).data, 0.2, 0),
              "no class has two windows that do not overlap");
}

BOOST_AUTO_TEST_SUITE_END()
