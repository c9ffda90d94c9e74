#include <cmath>
#include <iomanip>
#include <random>
#include <sstream>

#include "tables.hpp"

namespace columns_test {

using namespace ferrule;
using data::DataOptions;
using test::Table;
using Names = std::vector<std::string>;
using Values = std::vector<float>;
using Cell = std::function<std::string(int row)>;

template <class Number>
std::string text_of(Number number) {
  return (std::ostringstream() << std::setprecision(15) << number).str();
}

/// From 0 to 1, and the same for a row each time.
double noise(int row) {
  return static_cast<double>(std::minstd_rand((row + 9) * (row + 7919))() % 100003) / 100003;
}

std::string measure(int row) { return text_of(noise(row)); }

Cell cycle(const Names& words) {
  return [=](int row) { return words[row % words.size()]; };
}

/// Adds up random steps of `least` to `most`, so it only rises.
Cell climb(double least, double most, bool is_whole) {
  return [=, value = 1000.0](int row) mutable {
    value += least + (most - least) * noise(row);
    return text_of(is_whole ? std::floor(value) : value);
  };
}

std::string csv(const std::string& header, const std::vector<Cell>& cells, int rows = 200) {
  std::string text = header + "\n";
  for (int row = 0; row < rows; ++row) {
    for (const Cell& cell : cells) text += cell(row) + ",";
    text.back() = '\n';
  }
  return text;
}

/// The features of a table that has this column beside a measurement and labels.
Names features_with(const std::string& name, const Cell& cell, int rows = 200,
                    const DataOptions& options = {}) {
  const Table table(csv(name + ",a,label", {cell, measure, cycle({"x", "y"})}, rows), options);
  BOOST_TEST(table.noted("is left out") == (table.schema.feature_names.size() == 1));
  return table.schema.feature_names;
}

DataOptions like(std::string_view training, bool labelled, const DataOptions& options = {}) {
  return {.schema = Table(training, options).schema, .labelled = labelled};
}

}  // namespace columns_test

BOOST_AUTO_TEST_SUITE(columns_test)

BOOST_AUTO_TEST_CASE(labels_are_named_or_are_the_only_candidate) {
  const std::vector<Cell> cells{cycle({"M", "F"}), measure, cycle({"0", "1", "1"})};
  BOOST_TEST(Table(csv("sex,bmi,Label", cells)).schema.label_name == "Label");
  BOOST_TEST(Table(csv("sex,bmi,TARGET", cells)).schema.label_name == "TARGET");
  const std::string open = csv("sex,bmi,disease", cells);
  CHECK_ERROR(InputError, Table{open},
              R"(could be in column 1 ("sex"), column 3 ("disease"); choose one with --label)");
  BOOST_TEST(Table(open, {.label_column = "Disease"}).schema.class_names == Names({"0", "1"}));
  BOOST_TEST(Table(open, {.label_column = "1"}).schema.class_names == Names({"F", "M"}));
  BOOST_TEST(
      Table(open, {.ignored_columns = {"sex"}}).noted(R"(labels are in column 3 ("disease"))"));
  CHECK_ERROR(InputError, Table(open, {.label_column = "4"}), R"(its columns are "sex", "bmi")");
  CHECK_ERROR(InputError, Table(open, {.ignored_columns = {"c"}}), R"(no column "c" for --ignore)");
  CHECK_ERROR(InputError, Table("a,b,a,label\n1,2,3,x\n"), "the same name as column 1");
}

BOOST_AUTO_TEST_CASE(dates_ids_and_remarks_could_not_hold_classes) {
  const Table table(csv("day,who,note,rig,a,kind", {cycle({"2024-01-02", "2024-01-03"}),
                                                    [](int row) { return "p" + text_of(row); },
                                                    [](int row) { return row == 5 ? "redo" : ""; },
                                                    cycle({"left"}), measure, cycle({"x", "y"})}));
  BOOST_TEST(table.schema.label_name == "kind");
  BOOST_TEST(table.schema.feature_names == Names({"a"}));
}

BOOST_AUTO_TEST_CASE(a_quantity_does_not_become_classes) {
  const Cell age = [](int row) { return text_of(38 + row * 7 % 45); };
  for (const char* header : {"a,age", "a,target"}) {
    CHECK_ERROR(InputError, Table(csv(header, {measure, age})),
                "is a quantity, with numbers from 38 to 82");
  }
  CHECK_ERROR(InputError, Table(csv("a,label", {measure, measure})), "holds a quantity");
  BOOST_TEST(Table(csv("a,code", {measure, age}), {.label_column = "code"}).data->class_count() ==
             45);
  const Cell counted = [](int row) { return text_of(row % 500); };
  BOOST_TEST(Table(csv("a,kind", {measure, counted}, 1000)).data->class_count() == 500);
}

BOOST_AUTO_TEST_CASE(classes_keep_their_spelling_and_are_sorted) {
  const auto classes = [](const Names& labels) {
    return Table(csv("a,label", {measure, cycle(labels)})).schema.class_names;
  };
  BOOST_TEST(classes({"1.2", "1.10", "1.1"}) == Names({"1.1", "1.10", "1.2"}));
  BOOST_TEST(classes({"10", " 3.0", "3", "-1", "007"}) == Names({"-1", "3", "007", "10"}));
  BOOST_TEST(classes({"WALK", "walk", "walk", "walk.", "Run"}) == Names({"Run", "walk"}));
  BOOST_TEST(classes({"aa", "Aa", "AA"}) == Names({"AA", "Aa", "aa"}));
  BOOST_TEST(classes({"m", "M", "M", "F"}) == Names({"F", "M"}));
  BOOST_TEST(classes({"a", "b", "c", "d", "e", "f", "A", "B", "C", "D", "E", "F"}).size() == 12);
  CHECK_ERROR(InputError, Table("a,label\n1,0\n2,1\n3,l\n4,0\n5,1\n"), R"("l" is the only label)");
  BOOST_TEST(Table("a,label\n1,WALK\n", like("a,label\n1,Walk\n2,run\n", true)).labels ==
             Names({"Walk"}));
}

BOOST_AUTO_TEST_CASE(categories_and_booleans_are_features) {
  const std::string text =
      "plan,paid,a,label\nYearly,TRUE,5,x\nmonthly,false,6,y\n,True,7,x\nyearly,FALSE,8,y\n";
  const Table table(text);
  BOOST_TEST(table.schema.feature_names ==
             Names({"plan=", "plan=monthly", "plan=yearly", "paid", "a"}));
  BOOST_TEST(table.values == Values({0, 0, 1, 1, 5, 0, 1, 0, 0, 6, 1, 0, 0, 1, 7, 0, 0, 1, 0, 8}));
  BOOST_TEST(table.schema.encoded_features() == std::vector({true, true, true, true, false}));

  const DataOptions later = like(text, false);
  BOOST_TEST(Table("A,Paid,Plan\n9,1,MONTHLY\n", later).values == Values({0, 1, 0, 1, 9}));
  BOOST_TEST(Table("n/a,no,9\n", later).values == Values({1, 0, 0, 0, 9}));
  CHECK_ERROR(InputError, Table("a,paid,plan\n9,no,weekly\n", later),
              R"(line 2, column 3 ("plan"): the network has not learnt the category "weekly")");
  CHECK_ERROR(InputError, Table("a,paid,plan\n9,maybe,yearly\n", later), "neither true nor false");
  BOOST_TEST(features_with("kids", cycle({"0", "1", "2+"})) ==
             Names({"kids=0", "kids=1", "kids=2+", "a"}));
  BOOST_TEST(features_with("size", cycle({"\"1,5\"", "big"})) ==
             Names({"size=1.5", "size=big", "a"}));
}

BOOST_AUTO_TEST_CASE(a_damaged_column_of_numbers_is_not_taken_for_text) {
  for (const Cell& cell :
       std::vector<Cell>{[](int row) { return measure(row) + " kg"; },
                         [](int row) { return row % 3 == 0 ? measure(row) : "ERR"; },
                         [](int row) { return row == 9 ? "l" : text_of(row % 2); }}) {
    CHECK_ERROR(InputError, features_with("b", cell), "is not a number");
  }
}

BOOST_AUTO_TEST_CASE(blanks_among_numbers_are_filled_only_on_request) {
  const std::string text = "age,label\n20,x\n,y\n40,x\nNA,y\n";
  CHECK_ERROR(InputError, Table{text}, "--fill-blanks");
  const Table table(text, {.fill_blanks = true});
  BOOST_TEST(table.values == Values({20, 0, 30, 1, 40, 0, 30, 1}));
  BOOST_TEST(table.schema.encoded_features() == std::vector({false, true}));
  BOOST_TEST(Table("age,label\n,x\n70,y\n", {.schema = table.schema}).values ==
             Values({30, 1, 70, 0}));
}

BOOST_AUTO_TEST_CASE(an_id_or_a_clock_is_no_feature_whatever_its_name) {
  for (const Cell& cell :
       std::vector<Cell>{climb(1, 1, true), climb(-1, -1, true), climb(1, 9, true),
                         climb(0.018, 0.022, false), climb(0.1, 9, false), climb(1, 900, true),
                         [](int row) { return text_of(row * 77 % 200); },
                         [](int row) { return text_of(row % 120 * 0.02); }}) {
    BOOST_TEST(features_with("p", cell) == Names({"a"}));
    BOOST_TEST(features_with("p", cell, 200, {.kept_columns = {"p"}}) == Names({"p", "a"}));
  }
  for (const char* name : {"", "Unnamed: 0", "ID", "Time (s)", "label_id"}) {
    BOOST_TEST(features_with(name, climb(1, 50, true), 5) == Names({"a"}), name);
  }
}

BOOST_AUTO_TEST_CASE(a_column_that_rises_with_ties_may_be_a_sorted_feature) {
  for (const Cell& cell :
       std::vector<Cell>{climb(0, 0.5, true), [](int row) { return "P" + text_of(row / 4); }}) {
    CHECK_ERROR(InputError, features_with("p", cell),
                R"(column 1 ("p") only rises; if it is an id)");
    BOOST_TEST(features_with("p", cell, 200, {.kept_columns = {"1"}}).front().starts_with("p"));
  }
  // Files that were joined out of order, each with its own uneven ids.
  const Cell joined = [](int row) { return text_of((row + 200) % 300 * 10 + row % 2 * 8); };
  CHECK_ERROR(InputError, features_with("p", joined, 300), R"(("p") nearly always rises; if)");
  CHECK_ERROR(InputError, features_with("hours", climb(1, 1, true), 12), "--keep 1");
  BOOST_TEST(features_with("hours", climb(1, 1, true), 8) == Names({"hours", "a"}));
  BOOST_TEST(features_with("legs", [](int row) { return text_of(row / 50 * 2); }) ==
             Names({"legs", "a"}));
  BOOST_TEST(features_with("hour", [](int row) { return text_of(row % 24); }) ==
             Names({"hour", "a"}));
  BOOST_TEST(features_with("time", measure) == Names({"time", "a"}));
}

BOOST_AUTO_TEST_CASE(a_network_finds_its_columns_by_name) {
  const DataOptions options = like("a,b,kind\n1,2,walk\n", true, {.label_column = "kind"});
  const Table table("KIND,extra,B,a\nwalk,9,2,1\n", options);
  BOOST_TEST(table.values == Values({1, 2}));
  BOOST_TEST(table.labels == Names({"walk"}));
  CHECK_ERROR(InputError, Table("a,c,kind\n1,2,walk\n", options), R"(no column "b")");
  CHECK_ERROR(InputError, Table("a,b,c\n1,2,0\n", options), R"(no column "kind")");
  CHECK_ERROR(InputError, Table("1,2,3,walk\n", options),
              "it has 4 columns, but the network reads 2");
}

BOOST_AUTO_TEST_CASE(rows_for_prediction_need_no_labels_and_are_never_shifted) {
  DataOptions options = like("a,b,label\n1,2,walk\n", false);
  // Release 1.0 stored only the names.
  for (int pass = 0; pass < 2; ++pass, options.schema->columns.clear()) {
    for (const char* text :
         {"b,a\n2,1\n", "a,b,label\n1,2,\n", "a,b,label\n1,2\n", "1,2\n", "1,2,\n", "1,2,Walk\n"}) {
      BOOST_TEST(Table(text, options).values == Values({1, 2}), text);
    }
    CHECK_ERROR(InputError, Table("0,1,2\n1,3,4\n", options),
                "it has 3 columns, but the network reads 2");
    CHECK_ERROR(InputError, Table("a,b,label\n1,2,\n1,5,2,\n1,2,\n", options), "line 3");
  }
  options.ignored_columns = {"1"};
  BOOST_TEST(Table("0,1,2\n1,3,4\n", options).values == Values({1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_table_without_names_may_have_the_columns_that_training_left_out) {
  const std::string training = "id,a,b,label\n7,1,2,0\n8,3,4,1\n";
  for (const char* text : {"9,5,6,1\n", "9,5,6\n", "5,6\n"}) {
    BOOST_TEST(Table(text, like(training, false)).values == Values({5, 6}), text);
  }
  BOOST_TEST(Table("5,6,1\n", like(training, true)).values == Values({5, 6}));
  CHECK_ERROR(InputError, Table("5,6,1\n", like(training, false)), "no names tell which they are");
}

BOOST_AUTO_TEST_CASE(a_network_of_release_1_0_reads_as_it_did) {
  const data::Schema named{.sample_shape = {2},
                           .class_names = {"0.5", "7"},
                           .feature_names = {"n", "a"},
                           .label_name = "y"};
  const Table table("n,plan,a,y\n1,p,5,0.50\n2,q,6,007\n", {.schema = named});
  BOOST_TEST(table.values == Values({1, 5, 2, 6}));
  BOOST_TEST(table.labels == Names({"0.5", "7"}));
  const data::Schema unnamed{.sample_shape = {2}, .class_names = {"3", "4"}, .label_name = "1"};
  BOOST_TEST(Table("3,5,2024-01-02,6\n4,7,2024-01-03,8\n", {.schema = unnamed}).values ==
             Values({5, 6, 7, 8}));
}

BOOST_AUTO_TEST_CASE(a_flat_row_takes_the_shape_of_an_image) {
  const Table table("label,p,q,r,s\n7,1,2,3,4\n", {.schema = data::Schema{.sample_shape = {2, 2}}});
  BOOST_TEST((table.schema.sample_shape == Shape{2, 2}));
  BOOST_TEST(table.values == Values({1, 2, 3, 4}));
}

BOOST_AUTO_TEST_SUITE_END()
