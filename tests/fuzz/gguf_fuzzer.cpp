// A GGUF file's header, values and tensors, also as the first of two parts.
#include "ferrule/gguf.hpp"
#include "fuzz/tensor_files.hpp"
#include "io/gguf_bytes.hpp"

namespace ferrule::fuzz {
namespace {

using namespace test::gguf_bytes;

std::string part(uint32_t index) {
  return gguf(
      {.keys = {key("split.no", index), key("split.count", 2), key("split.tensors.count", 2)},
       .tensors = {tensor(std::to_string(index), {1}, 0)},
       .data = raw(1.0F)});
}

/// Whether the value is of the kind that this accessor reads.
template <class Value>
bool reads_as(const GgufFile& file, Value (GgufFile::*read)(std::string_view) const,
              const std::string& name) {
  try {
    (file.*read)(name);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void read_value(const GgufFile& file, const std::string& name) {
  if (file.is_array(name)) {
    const bool is_read = reads_as(file, &GgufFile::integers, name) ||
                         reads_as(file, &GgufFile::reals, name) ||
                         reads_as(file, &GgufFile::texts, name);
    require(is_read, "an array is of some kind");
  } else {
    const bool is_read =
        reads_as(file, &GgufFile::integer, name) || reads_as(file, &GgufFile::real, name) ||
        reads_as(file, &GgufFile::text, name) || reads_as(file, &GgufFile::boolean, name);
    require(is_read, "a value is of some kind");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> files{
      part(0),
      gguf({.keys = {text_key("t", "text"), array_key("a", kText, {text("x"), text("")})}}),
      gguf({.keys = {key("general.alignment", 8)},
            .tensors = {tensor("a", {2, 1}, 0), tensor("b", {0, 5}, 8)},
            .data = std::string(8, '\1'),
            .version = 2,
            .alignment = 8})};
  // The bytes of each type of number.
  for (const auto& [type, bytes] : std::map<uint32_t, size_t>{
           {0, 1}, {1, 1}, {2, 2}, {3, 2}, {5, 4}, {6, 4}, {7, 1}, {10, 8}, {11, 8}, {12, 8}}) {
    const std::string item(bytes, '\1');
    files.push_back(gguf({.keys = {text("n") + u32(type) + item, array_key("a", type, {item})}}));
  }
  // f16, q4_0, q4_k, iq2_xs, i16, i64, f64 and Q1_0.
  for (const uint32_t type : {1, 2, 12, 17, 25, 27, 28, 41}) {
    const uint64_t row = type == 2 ? 32 : type == 12 || type == 17 || type == 41 ? 256 : 4;
    files.push_back(gguf({.tensors = {tensor("w", {row}, 0, type)}, .data = std::string(144, 0)}));
  }
  return files;
}

void test_input(std::string_view bytes) {
  static const std::string second = scratch_file("input-00002-of-00002.gguf", part(1));
  const GgufFile file =
      GgufFile::open(reference(), scratch_file("input-00001-of-00002.gguf", bytes));
  for (const std::string& name : file.keys()) read_value(file, name);
  read_all(file.tensors(), bytes.size());
}

}  // namespace ferrule::fuzz
