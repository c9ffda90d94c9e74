
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "folder.hpp"
#include "formats.hpp"
#include "line_reader.hpp"
#include "table/cells.hpp"

namespace ferrule::data {
namespace {

constexpr uint64_t kImageBytes = 3 * 32 * 32;
constexpr size_t kMaxNames = 256;

// A record is its labels, the finest last, and then its image.
struct Variant {
  std::string_view name;
  uint64_t label_bytes;
  std::string_view names_file;

  uint64_t record_bytes() const { return label_bytes + kImageBytes; }
  bool fits(uint64_t file_size) const { return file_size > 0 && file_size % record_bytes() == 0; }
};

constexpr Variant kCifar10{"CIFAR-10", 1, "batches.meta.txt"};
constexpr Variant kCifar100{"CIFAR-100", 2, "fine_label_names.txt"};

const Variant& variant_of(const std::string& path) {
  const uint64_t size = InputFile(path).size();
  const bool is_ten = kCifar10.fits(size) == kCifar100.fits(size)
                          ? ascii_lower(file_name(path)).find("batch") != std::string::npos
                          : kCifar10.fits(size);
  return is_ten ? kCifar10 : kCifar100;
}

Numbering read_names(const std::string& folder, const Variant& variant,
                     const std::string& encoding) {
  const std::vector<std::string> files = list_folder(folder).other_files;
  const auto file =
      std::ranges::find(files, variant.names_file, [](auto& name) { return ascii_lower(name); });
  if (file == files.end()) return {};
  Numbering numbering{.names_path = joined(folder, *file)};
  LineReader text(numbering.names_path, encoding);
  for (std::string line; text.read_line(line);) {
    std::string name = class_name(table::trimmed(line), numbering.names_path);
    if (name.empty()) continue;
    if (std::ranges::count(numbering.names, name) != 0) {
      refuse("{}: line {}: it names the class {} twice", numbering.names_path, text.line_number(),
             in_quotes(name));
    }
    if (numbering.names.size() == kMaxNames) {
      refuse("{}: line {}: a label is one byte, so there can be at most {} classes",
             numbering.names_path, text.line_number(), kMaxNames);
    }
    numbering.names.push_back(std::move(name));
  }
  return numbering;
}

struct Part {
  std::string path;
  int64_t records;
  ByteSource source;
};

// No read spans two records, so none spans two files.
ByteSource concatenated(std::vector<Part> parts, uint64_t record_bytes) {
  return [parts = std::move(parts), record_bytes](uint64_t offset, std::span<std::byte> bytes) {
    auto part = parts.begin();
    for (; offset >= part->records * record_bytes; ++part) offset -= part->records * record_bytes;
    part->source(offset, bytes);
  };
}

}  // namespace

bool has_cifar_size(uint64_t file_size) {
  return kCifar10.fits(file_size) || kCifar100.fits(file_size);
}

std::unique_ptr<Dataset> read_cifar(const std::vector<std::string>& batches,
                                    const DataOptions& options) {
  const std::string& first = batches.front();
  const Variant& variant = variant_of(first);
  std::vector<Part> parts;
  int64_t records = 0;
  for (const std::string& path : batches) {
    const uint64_t size = InputFile(path).size();
    if (!variant.fits(size)) {
      refuse("{}: it is truncated or no {} batch: its {} bytes are not whole records of {} bytes",
             path, variant.name, size, variant.record_bytes());
    }
    parts.push_back({path, static_cast<int64_t>(size / variant.record_bytes()), file_source(path)});
    records += parts.back().records;
  }
  const auto labels_in = [&](const Part& part) {
    return StoredArray{.path = part.path,
                       .shape = {part.records},
                       .type = find_element_type("u8"),
                       .source = part.source,
                       .offset = variant.label_bytes - 1,
                       .gap = variant.record_bytes() - 1};
  };
  const Part whole{parts.size() == 1 ? first : joined(folder_of(first), "data_batch_*.bin"),
                   records, concatenated(parts, variant.record_bytes())};
  std::optional<Labels> labels;
  if (options.labelled) {
    const Numbering numbering = read_names(folder_of(first), variant, options.encoding);
    // Each file is checked alone first, so that a bad label is reported in its own.
    for (const Part& part : parts) numbered_labels(labels_in(part), numbering, {});
    labels = numbered_labels(labels_in(whole), numbering, options.schema);
  }
  return array_dataset({.path = whole.path,
                        .shape = {records, 3, 32, 32},
                        .type = find_element_type("u8"),
                        .source = whole.source,
                        .offset = variant.label_bytes,
                        .gap = variant.label_bytes},
                       std::move(labels), options.schema);
}

}  // namespace ferrule::data
