#include <boost/test/unit_test.hpp>
#include <numeric>

#include "ferrule/data.hpp"
#include "gzip_bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace ferrule::data {
namespace {

using namespace std::string_literals;
using test::gzipped;
using Names = std::vector<std::string>;
using Values = std::vector<float>;

/// A table that was written to a file and read again.
struct Table {
  explicit Table(std::string_view text, DataOptions options = {}) {
    const test::TempDir folder;
    options.on_note = [&](const std::string& note) { notes += note + "\n"; };
    data = open_dataset(folder.write("t.csv", text), options);
    schema = data->schema();
    std::vector<int64_t> indices(data->size());
    std::iota(indices.begin(), indices.end(), 0);
    const Batch batch = data->read(test::context(), indices);
    values = batch.samples.to_vector();
    for (const int32_t label : batch.labels.to_vector<int32_t>()) {
      labels.push_back(schema.class_names.at(label));
    }
  }

  bool noted(std::string_view text) const { return notes.find(text) != std::string::npos; }

  std::unique_ptr<Dataset> data;
  Schema schema;
  Values values;
  Names labels;
  std::string notes;
};

constexpr std::string_view kClean = "a,b,kind\n1.5,-2,walk\n0.25,1234.5,café\n3,4,walk\n";

void check_clean(std::string_view text, const DataOptions& options = {}) {
  BOOST_TEST_CONTEXT(text) {
    const Table table(text, options);
    BOOST_TEST(table.values == Values({1.5, -2, 0.25, 1234.5, 3, 4}));
    BOOST_TEST(table.labels == Names({"walk", "café", "walk"}));
    BOOST_TEST(table.schema.class_names == Names({"café", "walk"}));
    BOOST_TEST(table.schema.feature_names == Names({"a", "b"}));
    BOOST_TEST(table.schema.label_name == "kind");
  }
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  for (size_t at = 0; (at = result.find(from, at)) != result.npos; at += to.size()) {
    result.replace(at, from.size(), to);
  }
  return result;
}

std::string utf16(std::string_view latin1, bool big_endian) {
  std::string bytes;
  for (const char letter : latin1) bytes += big_endian ? "\0"s + letter : letter + "\0"s;
  return bytes;
}

DataOptions like_clean(bool labelled) {
  return {.schema = Table(kClean).schema, .labelled = labelled};
}

BOOST_AUTO_TEST_SUITE(table_test)

BOOST_AUTO_TEST_CASE(encodings_and_line_ends_do_not_matter) {
  const std::string latin1 = replaced(kClean, "é", "\xE9");
  check_clean(kClean);
  check_clean("\xEF\xBB\xBF"s += kClean);
  check_clean(latin1, {.encoding = "windows-1252"});
  check_clean("\xFF\xFE" + utf16(latin1, false), {.encoding = "utf-16"});
  check_clean("\xFE\xFF" + utf16(latin1, true), {.encoding = "UTF-16"});
  check_clean(utf16(latin1, false), {.encoding = "utf-16le"});
  check_clean(replaced(kClean, "é", "e\u0301"));
  check_clean(replaced(kClean, "\n", "\r\n"));
  check_clean(replaced(kClean, "\n", "\r"));
  check_clean(kClean.substr(0, kClean.size() - 1));
  check_clean(gzipped(kClean));
}

BOOST_AUTO_TEST_CASE(an_encoding_is_named_and_never_guessed) {
  const std::string cyrillic = "a,label\n1,\xE4\xE0\n2,\xED\xE5\xF2";
  BOOST_TEST(Table(cyrillic, {.encoding = "windows-1251"}).labels == Names({"да", "нет"}));
  CHECK_ERROR(InputError, Table{cyrillic},
              "t.csv: line 2: it is not UTF-8 text; save it as UTF-8, or name its encoding with "
              "--encoding");
  for (const std::string& mark : {""s, "\xFF\xFE"s}) {
    CHECK_ERROR(InputError, Table(mark + utf16("a,label\n1,x\n", false)), "with --encoding");
  }
  CHECK_ERROR(InputError, Table(cyrillic, {.encoding = "klingon"}),
              R"(--encoding: "klingon" is not known)");
  CHECK_ERROR(InputError, Table("a,label\n1,x\n\x98,y\n", {.encoding = "cp1251"}),
              "line 3: it is not cp1251 text");
  CHECK_ERROR(InputError, Table(utf16("a,label\n1,x\n2,y", false) + "z", {.encoding = "utf-16le"}),
              "line 3: it is not utf-16le text");
  // iconv keeps a Vietnamese letter back until it knows that no accent follows.
  BOOST_TEST(Table("a,label\n1,co\n2,ca", {.encoding = "cp1258"}).labels == Names({"co", "ca"}));
}

BOOST_AUTO_TEST_CASE(delimiters_and_quotes_do_not_matter) {
  for (const char* delimiter : {";", "\t", "|", " , "}) {
    check_clean(replaced(kClean, ",", delimiter));
  }
  check_clean("sep=;\n" + replaced(kClean, ",", ";"));
  check_clean("\"" + replaced(replaced(kClean, ",", "\", \""), "\n", "\"\n\"") + "\"");
  const Table table("a,kind\n1,\"x, \"\"y\"\"\"\n2,\"two\r\nlines\"\n3,z\n");
  BOOST_TEST(table.labels == Names({"x, \"y\"", "two\nlines", "z"}));
  BOOST_TEST(table.data->describe(2).ends_with("t.csv:5"));
}

BOOST_AUTO_TEST_CASE(spellings_of_numbers_do_not_matter) {
  const std::string german = replaced(replaced(kClean, ",", ";"), ".", ",");
  check_clean(german);
  for (const char* thousand : {"1.234", "1 234", "1\u00A0234", "1\u202F234", "1'234"}) {
    check_clean(replaced(german, "1234", thousand));
  }
  check_clean(replaced(kClean, "1234.5", "\"1,234.5\""));
  check_clean(replaced(kClean, "1234.5", "+1.2345E+03"));
  check_clean(replaced(kClean, "-2", "\u00A0\u22122"));
  BOOST_TEST(Table("1e-50,3.4028235e38,a").values == Values({0, 3.4028235e38F}));
}

BOOST_AUTO_TEST_CASE(what_surrounds_the_table_does_not_matter) {
  for (const char* above : {"Run 7\n\n", "Run 7,,\n,,\n", "# rate: 50, gain: 2\n", "Rate,50\n",
                            "Sensors,,Notes\n", "Device,left,wrist\n\n", "# "}) {
    check_clean(std::string(above) += kClean);
  }
  check_clean(replaced(kClean, "\n", "\n\n , ,\n"));
  check_clean(replaced(kClean, "\n", ",,\n"));
  check_clean("," + replaced(kClean, "\n", "\n,"));
  check_clean(replaced(kClean, "3,4,", "a,b,kind\n# a pause\n3,4,"));
  check_clean(replaced(kClean, "kind\n", "kind\nm/s²,[hPa],\n"));
  check_clean(replaced(kClean, "kind\n", "kind\n-,-,\n"));
  BOOST_TEST(Table("Run 7\n\n"s += kClean).noted("starts at line 3"));
}

BOOST_AUTO_TEST_CASE(an_open_decimal_mark_is_not_guessed) {
  const std::string text = "a;kind\n12;x\n1,234;y\n";
  CHECK_ERROR(InputError, Table{text},
              "line 3, column 1 (\"a\"): \"1,234\" may have decimals or thousands");
  CHECK_ERROR(InputError, Table{replaced(text, ",", ".")}, "--decimal");
  BOOST_TEST(Table(text, {.decimal_mark = ','}).values == Values({12, 1.234F}));
  BOOST_TEST(Table(text, {.decimal_mark = '.'}).values == Values({12, 1234}));
  BOOST_TEST(Table(text + "0,125;x\n").values == Values({12, 1.234F, 0.125}));
  BOOST_TEST(Table("1.234,x\n").values == Values({1.234F}));
  CHECK_ERROR(InputError, Table("1,5;x\n2.5;x\n3,5;y\n"),
              "line 2, column 1: \"2.5\" is not a number, since");
}

BOOST_AUTO_TEST_CASE(the_label_column_is_chosen_and_stated) {
  BOOST_TEST(Table("Class,a,b\n1,2,3\n").schema.label_name == "Class");
  BOOST_TEST(Table("a,kind,b\n1,x,3\n").noted("column 2 (\"kind\"), the only one of text"));
  BOOST_TEST(Table("a,kind,Notes\n1,2,redo\n").schema.label_name == "kind");
  BOOST_TEST(Table("y,a,b\n1,2,3\n").schema.label_name == "y");
  BOOST_TEST(Table("x,y,z,state\n1,2,3,4\n").schema.label_name == "state");
  BOOST_TEST(Table("1,2,3\n4,5,6\n").schema.label_name == "3");
  BOOST_TEST(Table("a,b,c\n1,2,3\n", {.label_column = "B"}).values == Values({1, 3}));
  BOOST_TEST(Table("1,2,3\n", {.label_column = "1"}).values == Values({2, 3}));
  CHECK_ERROR(InputError, Table(kClean, {.label_column = "4"}),
              "its columns are \"a\", \"b\", \"kind\"");
}

BOOST_AUTO_TEST_CASE(classes_are_sorted_and_have_one_spelling) {
  const Table table("1,10\n2, 3.0\n3,3\n4,-1\n");
  BOOST_TEST(table.schema.class_names == Names({"-1", "3", "10"}));
  BOOST_TEST(table.labels == Names({"10", "3", "3", "-1"}));
  BOOST_TEST(Table("1,a\n2,A\n").schema.class_names == Names({"A", "a"}));
  CHECK_ERROR(InputError, Table("1,walk\n2,Walk\n"), "\"Walk\" is nearly \"walk\" of line 1");
  CHECK_ERROR(InputError, Table("1,3\n2,3.0\n3,other\n"), "\"3.0\" is nearly \"3\"");
  CHECK_ERROR(InputError, Table("1,0\n2,1\n3,l\n4,0\n5,1\n"),
              "line 3, column 2: \"l\" is the only label");
  CHECK_ERROR(InputError, Table("1,0.5\n2,0.7\n3,0.9\n"), "continuous values");
  std::string distinct;
  for (int row = 0; row < 20; ++row) distinct += "1," + std::to_string(row) + "\n";
  CHECK_ERROR(InputError, Table{distinct}, "20 different values in 20 rows");
}

BOOST_AUTO_TEST_CASE(columns_that_are_not_features_are_left_out_with_a_note) {
  const Table table(",when,Time (s),a,b,spare,kind\n0,2024-01-02 10:00,0.1,5,6,,x\n",
                    {.ignored_columns = {"B"}});
  BOOST_TEST(table.values == Values({5}));
  for (const char* column : {"1", "2 (\"when\")", "3 (\"Time (s)\")", "6 (\"spare\")"}) {
    BOOST_TEST(table.noted("column "s + column + " is left out"), table.notes);
  }
  CHECK_ERROR(InputError, Table("a,b,kind\n1,2 kg,x\n"), "\"2 kg\" is not a number");
  CHECK_ERROR(InputError, Table("a,b,a,kind\n1,2,3,x\n"), "column 1 has the same name");
  CHECK_ERROR(InputError, Table(kClean, {.ignored_columns = {"c"}}),
              "no column \"c\" for --ignore");
}

BOOST_AUTO_TEST_CASE(a_header_may_be_numbers) {
  BOOST_TEST(Table("400,410,class\n1,2,x\n").schema.feature_names == Names({"400", "410"}));
  BOOST_TEST(Table("0,1,2,3,4\n5,6,7,8,9\n").values == Values({5, 6, 7, 8}));
  BOOST_TEST(Table("1,2,target\n3,4,decoy\n5,6,target\n").data->size() == 3);
}

BOOST_AUTO_TEST_CASE(a_bad_cell_is_reported_with_its_place) {
  for (const char* cell : {"abc", "", "NaN", "inf", "1e39", "1e999", "#DIV/0!", "1.2.3", "0x10"}) {
    BOOST_TEST_CONTEXT(cell) {
      CHECK_ERROR(InputError, Table{replaced(kClean, "1234.5", cell)}, "line 3, column 2 (\"b\")");
      CHECK_ERROR(InputError, Table{replaced(kClean, "1.5", cell)}, "line 2, column 1 (\"a\")");
      CHECK_ERROR(InputError, Table{cell + ",2,0\n3,4,1\n5,6,0\n"s}, "line 1, column 1");
      CHECK_ERROR(InputError, Table{cell + ",x\n3,y\n5,x\n"s}, "line 1, column 1");
    }
  }
  CHECK_ERROR(InputError, Table("a,b,kind\nERR,BAD,z\n3,4,x\n5,6,y\n"), "line 2, column 1");
  CHECK_ERROR(InputError, Table("a,b,kind\n-,-,z\n3,4,x\n5,6,y\n"), "line 2, column 1");
  CHECK_ERROR(InputError, Table("n/a,n/a,z\n3,4,x\n5,6,y\n"), "line 1, column 1");
  CHECK_ERROR(InputError, Table{replaced(kClean, "café", "")},
              "line 3, column 3 (\"kind\"): the label is empty");
  CHECK_ERROR(InputError, Table{replaced(kClean, "café", "NaN")}, "marks a missing value");
}

BOOST_AUTO_TEST_CASE(a_bad_row_is_reported_with_its_place) {
  CHECK_ERROR(InputError, Table{replaced(kClean, "1.5,", "")},
              "line 2, column 3 (\"kind\"): the row ends");
  CHECK_ERROR(InputError, Table("1.5\n3,4,x\n5,6,y\n"), "line 1, column 2: the row ends");
  CHECK_ERROR(InputError, Table{replaced(kClean, "1.5", "1,5")},
              "line 2, column 4: the row has 4 cells");
  CHECK_ERROR(InputError, Table{replaced(kClean, "café", "\"café")},
              "line 3, column 3 (\"kind\"): its quote");
  CHECK_ERROR(InputError, Table("1,\"x\n2,y\"\n3,x\n"),
              "line 1, column 2: its quote is closed only");
  CHECK_ERROR(InputError, Table("1,\"x\nw,y\"\n3,x\n"), "its quote is not closed");
  CHECK_ERROR(InputError, Table{std::string(kClean) + "4.75,1236.5,Total\n"},
              "\"Total\" marks a row of totals");
}

BOOST_AUTO_TEST_CASE(stray_quotes_cannot_swallow_rows) {
  CHECK_ERROR(InputError,
              Table("a\tkind\tnotes\n1\tx\tok\n2\ty\t\"\n3\tx\tok\n4\ty\t\"\n5\tx\tok\n"),
              "line 3, column 3 (\"notes\"): its quote is closed only in a later line");
  CHECK_ERROR(InputError, Table("notes,a,kind\nok,1,x\n\"big,2,y\n12\",3,x\nok,4,y\n"),
              "line 3, column 1 (\"notes\"): its quote is closed only in a later line");
  BOOST_TEST(Table("a,kind,notes\n1,x,\"wet, cold,\nlate\"\n2,y,\"at 3,\n4\"\n").values ==
             Values({1, 2}));
  BOOST_TEST(Table("a,at,label\n4,\"12, High Street\nLondon, UK\",x\n", {.ignored_columns = {"at"}})
                 .values == Values({4}));
  BOOST_TEST(Table("a,b,notes,label\n\"4,5\",\"4,25\",\"wet, cold\nlate\",x\n").values ==
             Values({4.5, 4.25}));
}

BOOST_AUTO_TEST_CASE(a_doubtful_reading_is_stated) {
  const std::string mixed = "a;b;kind\n47.210;1,45;x\n47.249;0,07;y\n";
  BOOST_TEST(Table(mixed).noted("line 2, column 1 (\"a\"): \"47.210\" is read as 47210"));
  BOOST_TEST(!Table(mixed, {.decimal_mark = ','}).noted("is read as"));
  BOOST_TEST(!Table("a;kind\n1.234,5;x\n").noted("is read as"));
  BOOST_TEST(Table(std::string(kClean) + "\0\0\0\0"s).noted("line 5 starts with zero bytes"));
}

BOOST_AUTO_TEST_CASE(a_schema_finds_columns_by_name) {
  const Table table("KIND,extra,B,a\nwalk,9,2,1\n", like_clean(true));
  BOOST_TEST(table.values == Values({1, 2}));
  BOOST_TEST(table.labels == Names({"walk"}));
  CHECK_ERROR(InputError, Table("a,c,kind\n1,2,walk\n", like_clean(true)), "no column \"b\"");
  CHECK_ERROR(InputError, Table("1,2,3,walk\n", like_clean(true)), "but the network reads 2");
}

BOOST_AUTO_TEST_CASE(rows_for_prediction_need_no_labels) {
  for (const char* text : {"b,a\n2,1\n", "a,b,kind\n1,2,\n", "a,b,kind\n1,2\n", "1,2\n", "1,2,\n",
                           "1,2,walk\n", "1,2,7\n"}) {
    BOOST_TEST(Table(text, like_clean(false)).values == Values({1, 2}), text);
  }
  CHECK_ERROR(InputError, Table("a,b,kind\n1,2,\n1,5,2,\n1,2,\n", like_clean(false)), "line 3");
}

BOOST_AUTO_TEST_CASE(a_flat_row_takes_the_shape_of_an_image) {
  const Table table("label,p,q,r,s\n7,1,2,3,4\n", {.schema = Schema{.sample_shape = {2, 2}}});
  BOOST_TEST((table.schema.sample_shape == Shape{2, 2}));
  BOOST_TEST(table.values == Values({1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_long_table_keeps_every_row_and_line) {
  constexpr int kRows = 20000;
  std::string text = "a,kind\r\n";
  for (int row = 0; row < kRows; ++row) text += std::to_string(row) + ",x\r\n";
  Values expected(kRows);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::string& bytes : {text, gzipped(utf16(text, false))}) {
    const Table table(bytes, {.encoding = bytes == text ? "" : "utf-16le"});
    BOOST_TEST(table.values == expected);
    BOOST_TEST(table.data->describe(kRows - 1).ends_with(":20001"));
  }
}

BOOST_AUTO_TEST_CASE(what_is_not_a_table_is_named) {
  CHECK_ERROR(InputError, Table(""), "it is empty");
  CHECK_ERROR(InputError, Table("a,b,kind\n"), "no rows");
  CHECK_ERROR(InputError, Table("PK\3\4rest"), ".xlsx");
  CHECK_ERROR(InputError, Table("\1\2\3\4\5\6\7"), "binary");
  CHECK_ERROR(InputError, Table{gzipped(kClean).substr(0, 30)}, "cut short");
  CHECK_ERROR(InputError, Table{std::string(5 << 20, '1')}, "limit of 4 MiB");
  CHECK_ERROR(InputError, Table{replaced(std::string(70000, '1'), "1", "1,")},
              "at most 65536 columns");
}

BOOST_AUTO_TEST_CASE(a_row_that_holds_the_numbers_which_name_the_columns_stays_data) {
  const std::string rows = "4,3,2,1,0,walk\n5,6,7,8,9,run\n";
  DataOptions options;
  options.schema = Table("0,1,2,3,4,label\n" + rows).schema;
  for (const char* header : {"", "0,1,2,3,4,label\n\n", "0,1,2,3,4,\"the\nkind\"\n"}) {
    BOOST_TEST(Table(header + rows, options).values == Values({4, 3, 2, 1, 0, 5, 6, 7, 8, 9}));
  }
  // Without a label, only the lack of a blank line keeps the first row from being the header.
  options.labelled = false;
  BOOST_TEST(Table("0,1,2,3,4,\"a\nb\"\n4,3,2,1,0,c\n5,6,7,8,9,d\n", options).values ==
             Values({4, 3, 2, 1, 0, 5, 6, 7, 8, 9}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace ferrule::data
