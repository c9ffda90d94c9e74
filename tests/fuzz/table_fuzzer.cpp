// An input is a byte of options and a table.
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {
namespace {

using namespace std::string_literals;

constexpr uint8_t kDecimalPoint = 4;
constexpr uint8_t kDecimalComma = 8;
constexpr uint8_t kLabelByName = 16;
constexpr uint8_t kLabelByNumber = 32;
constexpr uint8_t kIgnore = 64;
constexpr uint8_t kUnnamedFeatures = 128;

data::DataOptions options_of(uint8_t choice) {
  const auto has = [choice](uint8_t flag) { return (choice & flag) != 0; };
  data::Schema schema{.sample_shape = {2}, .label_name = "kind"};
  if (!has(kUnnamedFeatures)) schema.feature_names = {"a", "b"};
  data::DataOptions options = purpose(choice, schema);
  if (has(kDecimalPoint)) options.decimal_mark = '.';
  if (has(kDecimalComma)) options.decimal_mark = ',';
  if (has(kLabelByName)) options.label_column = "kind";
  if (has(kLabelByNumber)) options.label_column = "1";
  if (has(kIgnore)) options.ignored_columns = {"c"};
  options.fill_blanks = has(kUnnamedFeatures);
  options.on_note = [](const std::string& note) { require(!note.empty(), "a note has text"); };
  return options;
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string plain = "a,b,kind\n1.5,-2,walk\n0.25,1e3,run\n3,4,walk\n";
  return {
      "\0"s + plain,
      "\1"s + plain,
      "\x10"s + plain,
      "\3b,a\n1,2\n"s,
      "\x82"s + "1\t2\t7\r3\t4\t0\r",
      "\x90"s + "plan,paid,a,kind\nred,yes,,walk\ntan,no,2,run\nRed,no,3,walk\n",
      "\x60"s + "y|c|a\n1|2|3\n0|4|5\n",
      "\0sep=;\nA title\n\nid;a;b;class\n;(g);m/s;\n1;1.234,5;\"2,5\";caf\u00E9\n# note\n"
      "2;1 000;\u22123;run\n"s,
      "\0\xEF\xBB\xBF,0,1,2,3,4,\"the\nlabel\"\r\n0,1,2,3,4,5,\"a \"\"b\"\"\"\r\n1,1,2,3,4,5,e\u0301\r\n"s,
      "\0date,400,410,notes,label\n2024-01-01,1,2,fine,1.0\n2024-01-02,3,4,,2\n"s};
}

void test_input(std::string_view bytes) {
  data::DataOptions options = options_of(take_byte(bytes));
  const std::string path = scratch_file("input.csv", bytes);
  const auto data = data::open_dataset(path, options);
  const Contents learnt = checked_contents(*data);
  if (options.schema) return;

  options.schema = data->schema();
  const Contents evaluated = checked_contents(*data::open_dataset(path, options));
  require(evaluated.values == learnt.values && evaluated.labels == learnt.labels,
          "a network reads its training table as it was trained");
}

}  // namespace ferrule::fuzz
