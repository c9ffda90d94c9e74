// An input is a byte of options, a file of labels after its length, and a file of samples.
#include "data/gzip_bytes.hpp"
#include "data/idx_bytes.hpp"
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {
namespace {

using namespace std::string_literals;
using test::idx_bytes;

// Packed here, since a changed byte of a gzipped file rarely gets past its checksum.
constexpr uint8_t kGzipSamples = 4;
constexpr uint8_t kGzipLabels = 8;

std::string write(const std::string& name, std::string_view bytes, bool packed) {
  return packed ? scratch_file(name, test::gzipped(bytes)) : scratch_file(name, bytes);
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string labels = as_part(idx_bytes(8, {2}, "\1\0"s));
  const std::string images = idx_bytes(8, {2, 2, 3}, "abcdefghijkl");
  std::vector<std::string> inputs{
      "\0"s + labels + test::gzipped(images),
      "\0"s + as_part(idx_bytes(8, {2, 3}, "\0\1\0\0\0\1"s)) + images,
      "\0"s + as_part(idx_bytes(0x0d, {2, 1}, "\x3f\x80\0\0\0\0\0\0"s)) + images,
      "\0"s + labels + idx_bytes(9, {2, 2, 1, 3}, "abcdefghijkl"),
      "\3"s + labels + idx_bytes(8, {6}, "abcdef")};
  for (const char options : {0, 1, 2, 3, 12}) inputs.push_back(options + labels + images);
  for (const auto& [type, width] : {std::pair{0x0b, 2}, {0x0c, 4}, {0x0d, 4}, {0x0e, 8}}) {
    inputs.push_back("\0"s + labels +
                     idx_bytes(static_cast<char>(type), {2, 1}, std::string(2 * width, '@')));
  }
  return inputs;
}

void test_input(std::string_view bytes) {
  const uint8_t choice = take_byte(bytes);
  write("labels-idx1-ubyte", take_part(bytes), (choice & kGzipLabels) != 0);
  const std::string path = write("images-idx3-ubyte", bytes, (choice & kGzipSamples) != 0);
  const auto data = data::open_dataset(path, purpose(choice, {.sample_shape = {2, 3}}));
  std::vector<float> values = checked_contents(*data).values;

  if (!bytes.starts_with("\0\0\x08"s)) return;
  const std::string_view body = bytes.substr(4 + 4 * size_t{static_cast<uint8_t>(bytes[3])});
  require(data->size() * data->sample_shape().element_count() == std::ssize(body),
          "each byte is one value");
  // Channels may have moved within a sample.
  std::vector<float> stored;
  for (const uint8_t byte : body.substr(0, values.size())) stored.push_back(byte);
  std::ranges::sort(stored);
  std::ranges::sort(values);
  require(values == stored, "the values are the file's");
}

}  // namespace ferrule::fuzz
