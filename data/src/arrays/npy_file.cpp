
#include <charconv>
#include <cstring>
#include <map>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "base/unicode.hpp"
#include "ferrule/io.hpp"
#include "ferrule/plan.hpp"
#include "formats.hpp"

namespace ferrule::data {
namespace {

// With all that precedes it, up to and including the line break that ends it.
std::string header_text(const InputFile& file) {
  constexpr size_t kLongestPreamble = 12;
  const std::string head = file.head(kPieceBytes);
  return head.substr(0, head.find('\n', kLongestPreamble) + 1);
}

// Such as "<f4", with the rest of the header after it.
std::string_view descriptor_in(std::string_view header) {
  const size_t quote = header.find_first_of("'\"", header.find(':', header.find("descr")));
  return quote == std::string_view::npos ? "" : header.substr(quote + 1);
}

// Where an element of a row lies among the columns of a column-major array.
int64_t column_major_position(int64_t position, const Shape& row_shape) {
  int64_t result = 0;
  for (int dim = row_shape.rank() - 1; dim >= 0; --dim) {
    result = result * row_shape[dim] + position % row_shape[dim];
    position /= row_shape[dim];
  }
  return result;
}

// pandas gives column-major arrays, in which a sample's values lie far apart.
void make_row_major(StoredArray& array, const std::string& scratch_folder) {
  const Shape row_shape = array.row_shape();
  const int64_t columns = row_shape.element_count();
  const auto width = static_cast<int64_t>(array.type->bytes);
  const int64_t block_rows = std::max<int64_t>(1, 8 * int64_t{kPieceBytes} / (columns * width));
  const auto copy = std::make_shared<ScratchFile>(scratch_folder);
  for (int64_t first = 0; first < array.rows(); first += block_rows) {
    const int64_t rows = std::min(block_rows, array.rows() - first);
    std::vector<std::byte> block(rows * columns * width);
    std::vector<std::byte> run(rows * width);
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t start = column_major_position(column, row_shape) * array.rows() + first;
      array.source(array.offset + start * width, run);
      for (int64_t row = 0; row < rows; ++row) {
        std::memcpy(&block[(row * columns + column) * width], &run[row * width], width);
      }
    }
    copy->write(first * columns * width, block);
  }
  array.source = std::bind_front(&ScratchFile::read, copy);
  array.offset = 0;
}

// An array of fixed-width strings: UTF-32 ("<U") or bytes ("|S"), padded with zeros.
struct Strings {
  ByteSource source;
  uint64_t offset;
  size_t length;
  size_t letter_bytes;

  std::string operator[](int64_t index) const {
    std::string stored(length * letter_bytes, '\0');
    source(offset + index * stored.size(), std::as_writable_bytes(std::span(stored)));
    std::string text = letter_bytes == 1 ? stored : "";
    for (size_t start = 0; letter_bytes > 1 && start < stored.size(); start += letter_bytes) {
      int32_t code = 0;
      std::memcpy(&code, &stored[start], sizeof(code));
      append_character(text, code);
    }
    return text.erase(text.find_last_not_of('\0') + 1);
  }
};

Labels text_labels(const std::string& path, const Strings& strings, int64_t count) {
  std::map<std::string, int32_t> classes;
  for (int64_t index = 0; index < count; ++index) {
    const std::string name = class_name(strings[index], path);
    if (name.empty()) refuse("{}: label {} is empty", path, index);
    classes.try_emplace(name);
    if (std::ssize(classes) > kMaxClasses) {
      refuse("{}: it has more than {} different labels", path, kMaxClasses);
    }
  }
  Labels labels{.path = path, .count = count};
  for (auto& [name, label] : classes) {
    label = static_cast<int32_t>(labels.class_names.size());
    labels.class_names.push_back(name);
  }
  labels.class_of = [path, strings, classes = std::move(classes)](int64_t index) {
    const auto found = classes.find(class_name(strings[index], path));
    if (found == classes.end()) throw Error(path + ": it has changed since it was opened");
    return found->second;
  };
  return labels;
}

}  // namespace

StoredArray open_npy_file(const std::string& path, const std::string& scratch_folder) {
  const InputFile file(path);
  // Core checks the header against the file. Its tensor is not loaded, since that would map or
  // convert the whole array.
  const TensorFile tensors = open_tensor_file(ferrule::Planner().context(), path);
  const std::string header = header_text(file);
  if (!header.starts_with(kNpySignature)) refuse("{}: it is not a .npy file", path);
  const TensorFile::Entry& entry = tensors.entries().front();
  StoredArray array{.path = path,
                    .shape = entry.shape,
                    .type = find_element_type(entry.stored_dtype),
                    .big_endian = descriptor_in(header).starts_with('>'),
                    .source = file_source(path),
                    .offset = file.size() - entry.stored_bytes};
  if (array.type == nullptr) {
    refuse("{}: it holds {} values; save real numbers", path, entry.stored_dtype);
  }
  array.check_row_size();
  const bool column_major = header.find("True") != std::string::npos;
  if (column_major && array.shape.rank() > 1 && entry.stored_bytes > 0) {
    make_row_major(array, scratch_folder);
  }
  return array;
}

Labels read_npy_labels(const std::string& path, const DataOptions& options) {
  const InputFile file(path);
  const std::string header = header_text(file);
  const std::string_view descriptor = descriptor_in(header);
  if (descriptor.starts_with("|O")) {
    refuse("{}: it holds pickled objects; save labels.astype(str) instead", path);
  }
  if (!descriptor.starts_with("<U") && !descriptor.starts_with("|S")) {
    return numbered_labels(open_npy_file(path, options.scratch), {.from_zero = false},
                           options.schema);
  }
  uint16_t length = 0;
  std::from_chars(descriptor.data() + 2, descriptor.data() + descriptor.size(), length);
  const Strings strings{file_source(path), header.size(), length, descriptor[1] == 'U' ? 4u : 1u};
  const uint64_t label_bytes = length * strings.letter_bytes;
  const uint64_t stored_bytes = file.size() - header.size();
  if (label_bytes == 0 || stored_bytes % label_bytes != 0) {
    refuse("{}: it is truncated or damaged: it does not hold whole strings", path);
  }
  return text_labels(path, strings, static_cast<int64_t>(stored_bytes / label_bytes));
}

}  // namespace ferrule::data
