#include "gzip_bytes.hpp"
#include "tables.hpp"

namespace ferrule::data {
namespace {

using namespace std::string_literals;
using test::gzipped;
using test::replaced;
using test::Table;
using Names = std::vector<std::string>;
using Values = std::vector<float>;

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
  const Table table("a,label\n1,\"x, \"\"y\"\"\"\n2,\"two\r\nlines\"\n3,z\n");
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
  BOOST_TEST(Table("1e-50,3.4028235e38,a", {.label_column = "3"}).values ==
             Values({0, 3.4028235e38F}));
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
  BOOST_TEST(Table("Walks, runs\na,label\n1,x\n").schema.feature_names == Names({"a"}));
  BOOST_TEST(Table("Run 7\n\n"s += kClean).noted("starts at line 3"));
}

BOOST_AUTO_TEST_CASE(an_open_decimal_mark_is_not_guessed) {
  const std::string text = "a;label\n12;x\n1,234;y\n";
  CHECK_ERROR(InputError, Table{text},
              R"(line 3, column 1 ("a"): "1,234" may have decimals or thousands)");
  CHECK_ERROR(InputError, Table{replaced(text, ",", ".")}, "--decimal");
  BOOST_TEST(Table(text, {.decimal_mark = ','}).values == Values({12, 1.234F}));
  BOOST_TEST(Table(text, {.decimal_mark = '.'}).values == Values({12, 1234}));
  BOOST_TEST(Table(text + "0,125;x\n").values == Values({12, 1.234F, 0.125}));
  BOOST_TEST(Table("a,label\n1.234,x\n").values == Values({1.234F}));
  CHECK_ERROR(InputError, Table("1,5;x\n2.5;x\n3,5;y\n"),
              R"(line 2, column 1: "2.5" is not a number, since)");
}

BOOST_AUTO_TEST_CASE(a_header_may_be_numbers) {
  BOOST_TEST(Table("400,410,class\n1,2,x\n", {.label_column = "3"}).schema.feature_names ==
             Names({"400", "410"}));
  BOOST_TEST(Table("0,1,2,3,4\n5,6,7,8,9\n", {.label_column = "4"}).values == Values({5, 6, 7, 8}));
  BOOST_TEST(Table(",0,1,2,kind\n0,5.5,6,7,x\n", {.label_column = "kind"}).values ==
             Values({5.5, 6, 7}));
  std::string rows = "400,410,kind\n";
  for (int row = 0; row < 20; ++row) rows += "1.5,2,x\n2.5,1,y\n";
  CHECK_ERROR(InputError, Table(rows, {.label_column = "3"}),
              "line 1, column 3: no other row has this class");
  BOOST_TEST(Table("1,2,target\n3,4,decoy\n5,6,target\n").data->size() == 3);
}

BOOST_AUTO_TEST_CASE(a_bad_cell_is_reported_with_its_place) {
  for (const char* cell : {"abc", "", "NaN", "inf", "1e39", "1e999", "#DIV/0!", "1.2.3", "0x10"}) {
    BOOST_TEST_CONTEXT(cell) {
      CHECK_ERROR(InputError, Table{replaced(kClean, "1234.5", cell)}, R"(line 3, column 2 ("b"))");
      CHECK_ERROR(InputError, Table{replaced(kClean, "1.5", cell)}, R"(line 2, column 1 ("a"))");
      CHECK_ERROR(InputError, Table(cell + ",2,0\n3,4,1\n5,6,0\n"s, {.label_column = "3"}),
                  "line 1, column 1");
      CHECK_ERROR(InputError, Table{cell + ",x\n3,y\n5,x\n"s}, "line 1, column 1");
    }
  }
  CHECK_ERROR(InputError, Table("a,b,kind\nERR,BAD,z\n3,4,x\n5,6,y\n"), "line 2, column 1");
  CHECK_ERROR(InputError, Table("a,b,kind\n-,-,z\n3,4,x\n5,6,y\n"), "line 2, column 1");
  CHECK_ERROR(InputError, Table("n/a,n/a,z\n3,4,x\n5,6,y\n"), "line 1, column 1");
  CHECK_ERROR(InputError, Table(replaced(kClean, "café", ""), {.label_column = "kind"}),
              R"(line 3, column 3 ("kind"): the label is empty)");
  CHECK_ERROR(InputError, Table(replaced(kClean, "café", "NaN"), {.label_column = "kind"}),
              "marks a missing value");
}

BOOST_AUTO_TEST_CASE(a_bad_row_is_reported_with_its_place) {
  CHECK_ERROR(InputError, Table{replaced(kClean, "1.5,", "")},
              R"(line 2, column 3 ("kind"): the row ends)");
  CHECK_ERROR(InputError, Table("1.5\n3,4,x\n5,6,y\n"), "line 1, column 2: the row ends");
  CHECK_ERROR(InputError, Table{replaced(kClean, "1.5", "1,5")},
              "line 2, column 4: the row has 4 cells");
  CHECK_ERROR(InputError, Table{replaced(kClean, "café", "\"café")},
              R"(line 3, column 3 ("kind"): its quote)");
  CHECK_ERROR(InputError, Table("1,\"x\n2,y\"\n3,x\n"), "line 1: a quote is closed only");
  CHECK_ERROR(InputError, Table{std::string(kClean) + "4.75,1236.5,Total\n"},
              "line 5: it is a row of totals");
}

BOOST_AUTO_TEST_CASE(stray_quotes_cannot_swallow_rows) {
  CHECK_ERROR(InputError,
              Table("a\tkind\tnotes\n1\tx\tok\n2\ty\t\"\n3\tx\tok\n4\ty\t\"\n5\tx\tok\n"),
              "line 3: a quote is closed only in a later line");
  CHECK_ERROR(InputError, Table("notes,a,kind\nok,1,x\n\"big,2,y\n12\",3,x\nok,4,y\n"),
              "line 3: a quote is closed only in a later line");
  BOOST_TEST(Table("a,label,notes\n1,x,\"wet, cold,\nlate\"\n2,y,\"at 3,\n4\"\n").values ==
             Values({1, 2}));
  BOOST_TEST(Table("a,at,label\n4,\"12, High Street\nLondon, UK\",x\n", {.ignored_columns = {"at"}})
                 .values == Values({4}));
  BOOST_TEST(Table("a,b,notes,label\n\"4,5\",\"4,25\",\"wet, cold\nlate\",x\n").values ==
             Values({4.5, 4.25}));
}

BOOST_AUTO_TEST_CASE(thousands_are_read_only_where_their_column_shows_them) {
  const std::string mixed = "a;b;label\n1,45;4.814;x\n0,07;2.609;y\n";
  CHECK_ERROR(InputError, Table{mixed}, R"(line 2, column 2 ("b"): "4.814" may have decimals)");
  CHECK_ERROR(InputError, Table(mixed, like_clean(true)), R"(line 2, column 2 ("b"): "4.814")");
  CHECK_ERROR(InputError, Table("a,b,label\n0.5,\"4,814\",x\n"), R"("4,814" may have decimals)");
  BOOST_TEST(Table(mixed, {.decimal_mark = ','}).values == Values({1.45F, 4814, 0.07F, 2609}));
  BOOST_TEST(Table(replaced(mixed, "2.609", "2.609,5")).values ==
             Values({1.45F, 4814, 0.07F, 2609.5}));
}

BOOST_AUTO_TEST_CASE(a_line_with_a_cell_for_each_column_is_a_row) {
  const Table table("tag,a,label\n# 0,1,x\n# a pause\n# again,,\n#1,2,y\nr2,3,x\n");
  BOOST_TEST(table.values == Values({1, 2, 3}));
  BOOST_TEST(Table("tag,a,label\n# p,red,x\n# q,tan,y\nr,red,x\n").labels ==
             Names({"x", "y", "x"}));
  CHECK_ERROR(InputError, Table("a,label\n1,x\n# 2,y\n3,x\n"), R"("# 2" is not a number)");
}

BOOST_AUTO_TEST_CASE(a_table_of_words_may_have_a_title_or_no_header) {
  const std::string rows = "red,big,x\ntan,big,y\nred,small,y\n";
  for (const char* above : {"", "colour,size,kind\n", "Caps\n\ncolour,size,kind\n"}) {
    const Table table(above + rows, {.label_column = "3"});
    BOOST_TEST(table.values == Values({1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1}), above);
  }
}

BOOST_AUTO_TEST_CASE(a_long_table_keeps_every_row_and_line) {
  constexpr int kRows = 20000;
  std::string text = "a,label\r\n";
  for (int row = 0; row < kRows; ++row) text += std::to_string(row) + ",x\r\n";
  Values expected(kRows);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::string& bytes : {text, gzipped(utf16(text, false))}) {
    const Table table(bytes, {.encoding = bytes == text ? "" : "utf-16le", .kept_columns = {"a"}});
    BOOST_TEST(table.values == expected);
    BOOST_TEST(table.data->describe(kRows - 1).ends_with(":20001"));
  }
}

BOOST_AUTO_TEST_CASE(what_is_not_a_table_is_named) {
  CHECK_ERROR(InputError, Table(""), "it is empty");
  CHECK_ERROR(InputError, Table("a,b,kind\n"), "no rows");
  CHECK_ERROR(InputError, Table("a b kind\n1 2 x\n3 4 y\n"), "it has one column");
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
