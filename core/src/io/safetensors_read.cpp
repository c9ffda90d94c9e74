#include <algorithm>
#include <cstring>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "io/formats.hpp"
#include "io/safetensors.hpp"
#include "io/stored_type.hpp"

namespace ferrule::detail::safetensors {
namespace {

using Entry = TensorFile::Entry;

std::string_view header_text(const MappedFile& file) {
  const std::string& path = file.path();
  const std::string_view bytes = as_text(file);
  if (bytes.empty()) refuse("{}: the file is empty", path);
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), std::min(bytes.size(), sizeof length));
  if (bytes.size() <= kLengthBytes && length <= kMaxHeaderBytes) {
    refuse("{}: {} bytes are too few for safetensors; {}", path, bytes.size(), kDownloadAgain);
  }
  if (!starts_like_safetensors(bytes)) {
    refuse_other_formats(path, bytes, "safetensors");
    refuse("{}: this is not a safetensors file: no JSON object follows its first 8 bytes", path);
  }
  return take_header(path, bytes.substr(kLengthBytes), length, kMaxHeaderBytes);
}

Metadata read_metadata(const std::string& path, const Json& object) {
  if (!object.is_null() && !object.is_object())
    refuse("{}: {} is not an object", path, kMetadataKey);
  Metadata metadata;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_string()) refuse("{}: the metadata {} is not a string", path, in_quotes(key));
    metadata.emplace(key, value);
  }
  return metadata;
}

std::vector<int64_t> counts(const std::string& subject, const Json& object, std::string_view key) {
  const Json& list = member(object, key);
  if (!list.is_array()) refuse("{}: it has no {} list", subject, in_quotes(key));
  for (const Json& item : list) {
    if (item.is_number_integer() && item >= 0) continue;
    refuse("{}: its {} must hold whole numbers from 0 to 2^63 - 1", subject, in_quotes(key));
  }
  return list;
}

std::optional<std::string> take(Metadata& metadata, const std::string& key) {
  auto node = metadata.extract(key);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

std::optional<DType> block_type_named(std::string_view name) {
  for (int index = 0; index < FERRULE_DTYPE_COUNT; ++index) {
    const auto dtype = static_cast<DType>(index);
    if (block_elements(dtype) > 1 && to_string(dtype) == name) return dtype;
  }
  return std::nullopt;
}

/// Kernels count whole words of bits, so a set bit past a row's end would change their results.
void check_bit_padding(const std::string& subject, const Shape& shape,
                       std::span<const std::byte> bytes) {
  const int64_t row = shape[shape.size() - 1];
  const int64_t used = row % block_elements(DType::bits);
  if (used == 0) return;
  const size_t row_bytes = byte_size({row}, DType::bits);
  for (size_t end = row_bytes; end <= bytes.size(); end += row_bytes) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[end - sizeof(word)], sizeof(word));
    if ((word >> used) != 0) {
      refuse("{}: row {} has bits set past its length of {}", subject, end / row_bytes - 1, row);
    }
  }
}

class Reader {
 public:
  Reader(Context context, const std::string& path)
      : context_(std::move(context)), file_(std::make_shared<MappedFile>(path)) {}

  TensorFile read() {
    const std::string& path = file_->path();
    const std::string_view text = header_text(*file_);
    const Json header = parse_json(path + ": header", text);
    data_start_ = kLengthBytes + text.size();
    metadata_ = read_metadata(path, member(header, kMetadataKey));
    std::vector<Entry> entries;
    for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
      if (name != kMetadataKey) entries.push_back(read_entry(name, fields));
    }
    check_regions();
    return {path, std::move(entries), std::move(metadata_)};
  }

 private:
  struct Region {
    uint64_t begin;
    uint64_t end;
    std::string_view tensor;
  };

  Entry read_entry(const std::string& name, const Json& fields) {
    const std::string subject = fmt::format("{}: tensor {}", file_->path(), in_quotes(name));
    const Json& dtype = member(fields, "dtype");
    if (!dtype.is_string()) refuse("{}: it has no \"dtype\" string", subject);
    const std::vector<int64_t> extents = counts(subject, fields, "shape");
    const std::vector<int64_t> offsets = counts(subject, fields, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      refuse("{}: its \"data_offsets\" must be a start, and an end that is no smaller", subject);
    }
    const Region region{static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1]), name};
    regions_.push_back(region);

    Entry entry{.name = name,
                .shape = blame(subject, [&] { return Shape(extents); }),
                .stored_dtype = ascii_lower(dtype.get<std::string>()),
                .stored_bytes = region.end - region.begin};
    const uint64_t elements = blame(subject, [&] { return entry.shape.element_count(); });
    const StoredType* type = find_stored_type(entry.stored_dtype);
    if (type == nullptr) return entry;

    const uint64_t needed = elements / 8 * type->bits + (elements % 8 * type->bits + 7) / 8;
    if (needed != entry.stored_bytes) {
      refuse("{}: {}{} needs {} bytes, but its offsets span {}", subject, type->name, entry.shape,
             needed, entry.stored_bytes);
    }
    const uint64_t offset = data_start_ + region.begin;
    const auto rows = type->name == "u8" ? take(metadata_, dtype_key(entry.name)) : std::nullopt;
    if (!rows || rows == "u8" || rows == "uint8") {
      bind_entry(entry, *type, context_, file_, offset);
    } else {
      bind_rows(subject, entry, *rows, offset);
    }
    return entry;
  }

  /// Turns an entry of U8 rows into the bits or blocks that they hold.
  void bind_rows(const std::string& subject, Entry& entry, const std::string& name,
                 uint64_t offset) {
    entry.stored_dtype = name;
    const std::optional<DType> dtype = block_type_named(name);
    if (!dtype) return;
    if (entry.shape.empty()) refuse("{}: a {} tensor needs at least one dimension", subject, name);
    int64_t& row = entry.shape[entry.shape.size() - 1];
    if (row % block_bytes(*dtype) != 0) {
      refuse("{}: its rows have {} bytes, but a {} block has {}", subject, row, name,
             block_bytes(*dtype));
    }
    row = row / block_bytes(*dtype) * block_elements(*dtype);
    if (dtype == DType::bits) row = bit_row_length(subject, entry.name, row);
    blame(subject, [&] { return entry.shape.element_count(); });

    bind_entry(entry, {name, 0, dtype}, context_, file_, offset);
    if (dtype != DType::bits) return;
    entry.load = [=, load = entry.load, file = file_, shape = entry.shape] {
      check_bit_padding(subject, shape, file->bytes().subspan(offset, byte_size(shape, *dtype)));
      return load();
    };
  }

  int64_t bit_row_length(const std::string& subject, const std::string& name, int64_t capacity) {
    const std::optional<std::string> text = take(metadata_, row_length_key(name));
    if (!text) refuse("{}: bits need the metadata {}", subject, in_quotes(row_length_key(name)));
    const int64_t length = parse_number<int64_t>(*text).value_or(-1);
    if (length < 0 || length > capacity || length <= capacity - block_elements(DType::bits)) {
      refuse("{}: its row length is {}, but its rows are padded to {} bits", subject,
             in_quotes(*text), capacity);
    }
    return length;
  }

  void check_regions() {
    const std::string& path = file_->path();
    const uint64_t available = file_->bytes().size() - data_start_;
    std::ranges::sort(regions_, {},
                      [](const Region& region) { return std::pair(region.begin, region.end); });
    Region last{};
    for (const Region& region : regions_) {
      if (region.end > available) {
        refuse("{}: tensor {} ends at byte {} of the data, which has only {}; {}", path,
               in_quotes(region.tensor), region.end, available, kDownloadAgain);
      }
      if (region.begin < last.end) {
        refuse("{}: tensors {} and {} overlap", path, in_quotes(last.tensor),
               in_quotes(region.tensor));
      }
      if (region.begin > last.end) {
        refuse("{}: the {} bytes before tensor {} belong to no tensor", path,
               region.begin - last.end, in_quotes(region.tensor));
      }
      last = region;
    }
    if (last.end != available) {
      refuse("{}: its last {} bytes belong to no tensor", path, available - last.end);
    }
  }

  Context context_;
  std::shared_ptr<MappedFile> file_;
  uint64_t data_start_ = 0;
  Metadata metadata_;
  std::vector<Region> regions_;
};

}  // namespace
}  // namespace ferrule::detail::safetensors

ferrule::TensorFile ferrule::read_safetensors(const Context& context, const std::string& path) {
  return detail::safetensors::Reader(context, path).read();
}
