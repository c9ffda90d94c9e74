// Pixels are not parsed, so an input holds the rest: a byte of options, a change to the last
// batch's size, the labels of two batches, each after their length, and the file of names.
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {
namespace {

using namespace std::string_literals;

constexpr uint8_t kCifar100 = 4;
constexpr uint8_t kUnnamed = 8;
constexpr size_t kPixels = 3072;
constexpr size_t kMostLabelBytes = 4;

// Each record's pixels repeat its last label.
std::string batch(std::string_view labels, size_t label_bytes) {
  std::string file;
  labels = labels.substr(0, kMostLabelBytes);
  for (; labels.size() >= label_bytes; labels.remove_prefix(label_bytes)) {
    file.append(labels.substr(0, label_bytes)).append(kPixels, labels[label_bytes - 1]);
  }
  return file;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (const char options : {0, 1, 2, 3, 4, 8, 9}) {
    for (const std::string& names : {"idle\nrun\nwalk\n"s, "\xEF\xBB\xBF a\r\nb\r\ncafe\u0301"s}) {
      inputs.push_back(options + "\0"s + as_part("\2\0"s) + as_part("\0\1"s) + names);
    }
  }
  return inputs;
}

void test_input(std::string_view bytes) {
  const uint8_t choice = take_byte(bytes);
  const bool hundred = (choice & kCifar100) != 0;
  const auto surplus = static_cast<int8_t>(take_byte(bytes));
  const std::string first = batch(take_part(bytes), hundred ? 2 : 1);
  std::string last = batch(take_part(bytes), hundred ? 2 : 1);
  last.resize(std::max<int64_t>(0, std::ssize(last) + surplus));

  const bool named = (choice & kUnnamed) == 0;
  const std::string folder = (hundred ? "100"s : "10"s) + (named ? "-named/" : "/");
  if (!hundred) scratch_file(folder + "data_batch_1.bin", first);
  scratch_file(folder + (hundred ? "train.bin" : "data_batch_2.bin"), last);
  if (named) scratch_file(folder + (hundred ? "fine_label_names.txt" : "batches.meta.txt"), bytes);

  const data::DataOptions options = purpose(choice, {.sample_shape = {3, 32, 32}});
  const auto data = data::open_dataset(scratch_folder() / folder, options);
  const Contents contents = checked_contents(*data);
  // A changed size may make whole records of the other variant.
  if (surplus != 0) return;
  require(contents.labels.size() == (last.size() + (hundred ? 0 : first.size())) / kPixels,
          "each record is a sample");
  for (size_t sample = 0; sample < contents.labels.size(); ++sample) {
    const float label = contents.values[sample * kPixels];
    require(contents.values[(sample + 1) * kPixels - 1] == label, "a sample is of one record");
    if (options.schema) continue;
    require(contents.labels[sample] == data->schema().class_names.at(static_cast<size_t>(label)),
            "a sample has its record's label");
  }
}

}  // namespace ferrule::fuzz
