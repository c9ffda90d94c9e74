#include <algorithm>
#include <charconv>
#include <cstring>

#include "io/formats.hpp"
#include "io/json.hpp"
#include "io/safetensors.hpp"
#include "io/stored_type.hpp"
#include "registry/ascii.hpp"
#include "registry/spelling.hpp"
#include "support/refuse.hpp"

namespace ferrule::detail::safetensors {
namespace {

using registry::in_quotes;
using Entry = TensorFile::Entry;

std::string_view header_text(const MappedFile& file) {
  const std::string& path = file.path();
  const std::string_view bytes = as_text(file);
  if (bytes.empty()) refuse(path, "the file is empty");
  if (bytes.size() <= kLengthBytes) {
    refuse(path, "{} bytes are too few for safetensors; {}", bytes.size(), kDownloadAgain);
  }
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  const std::string_view rest = bytes.substr(kLengthBytes);
  if (!starts_like_safetensors(bytes)) {
    refuse_other_formats(path, bytes, "safetensors");
    refuse(path, "this is not a safetensors file: no JSON object follows its first 8 bytes");
  }
  if (length > kMaxHeaderBytes) {
    refuse(path, "its header claims {} bytes, and the limit is {}", length, kMaxHeaderBytes);
  }
  if (length > rest.size()) {
    refuse(path, "its header needs {} bytes, but only {} follow; {}", length, rest.size(),
           kDownloadAgain);
  }
  return rest.substr(0, length);
}

Metadata read_metadata(const std::string& path, const Json* object) {
  Metadata metadata;
  if (object == nullptr || object->kind == Json::Kind::null) return metadata;
  if (object->kind != Json::Kind::object) refuse(path, "{} is not an object", kMetadataKey);
  for (const Json& member : object->items) {
    if (member.kind != Json::Kind::string) {
      refuse(path, "the metadata {} is not a string", in_quotes(member.key));
    }
    metadata.emplace(member.key, member.text);
  }
  return metadata;
}

std::vector<int64_t> counts(const std::string& subject, const Json& object, std::string_view key) {
  const Json* list = object.find(key);
  if (list == nullptr || list->kind != Json::Kind::array) {
    refuse(subject, "it has no \"{}\" list", key);
  }
  std::vector<int64_t> values;
  for (const Json& item : list->items) {
    if (item.kind != Json::Kind::integer || item.integer < 0) {
      refuse(subject, "its \"{}\" must hold whole numbers from 0 to 2^63 - 1", key);
    }
    values.push_back(item.integer);
  }
  return values;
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
      refuse(subject, "row {} has bits set past its length of {}", end / row_bytes - 1, row);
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
    metadata_ = read_metadata(path, header.find(kMetadataKey));
    std::vector<Entry> entries;
    for (const Json& member : header.items) {
      if (member.key != kMetadataKey) entries.push_back(read_entry(member));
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

  Entry read_entry(const Json& member) {
    const std::string subject = fmt::format("{}: tensor {}", file_->path(), in_quotes(member.key));
    const Json* dtype = member.find("dtype");
    if (dtype == nullptr || dtype->kind != Json::Kind::string) {
      refuse(subject, "it has no \"dtype\" string");
    }
    const std::vector<int64_t> extents = counts(subject, member, "shape");
    const std::vector<int64_t> offsets = counts(subject, member, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      refuse(subject, "its \"data_offsets\" must be a start, and an end that is no smaller");
    }
    const Region region{static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1]),
                        member.key};
    regions_.push_back(region);

    Entry entry{.name = member.key,
                .shape = about(subject, [&] { return Shape(extents); }),
                .stored_dtype = dtype->text,
                .stored_bytes = region.end - region.begin};
    const uint64_t elements = about(subject, [&] { return entry.shape.element_count(); });
    entry.stored_dtype = registry::lower_case(entry.stored_dtype);
    const StoredType* type = find_stored_type(entry.stored_dtype);
    if (type == nullptr) return entry;

    const uint64_t needed = elements / 8 * type->bits + (elements % 8 * type->bits + 7) / 8;
    if (needed != entry.stored_bytes) {
      refuse(subject, "{}{} needs {} bytes, but its offsets span {}", type->name, entry.shape,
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
    if (entry.shape.empty()) refuse(subject, "a {} tensor needs at least one dimension", name);
    int64_t& row = entry.shape[entry.shape.size() - 1];
    if (row % block_bytes(*dtype) != 0) {
      refuse(subject, "its rows have {} bytes, but a {} block has {}", row, name,
             block_bytes(*dtype));
    }
    row = row / block_bytes(*dtype) * block_elements(*dtype);
    if (dtype == DType::bits) row = bit_row_length(subject, entry.name, row);
    about(subject, [&] { return entry.shape.element_count(); });

    bind_entry(entry, {name, 0, dtype}, context_, file_, offset);
    if (dtype != DType::bits) return;
    entry.load = [=, load = entry.load, file = file_, shape = entry.shape] {
      check_bit_padding(subject, shape, file->bytes().subspan(offset, byte_size(shape, *dtype)));
      return load();
    };
  }

  int64_t bit_row_length(const std::string& subject, const std::string& name, int64_t capacity) {
    const std::optional<std::string> text = take(metadata_, row_length_key(name));
    if (!text) refuse(subject, "bits need the metadata {}", in_quotes(row_length_key(name)));
    int64_t length = -1;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, length).ptr != end || length < 0 || length > capacity ||
        length <= capacity - block_elements(DType::bits)) {
      refuse(subject, "its row length is {}, but its rows are padded to {} bits", in_quotes(*text),
             capacity);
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
        refuse(path, "tensor {} ends at byte {} of the data, which has only {}; {}",
               in_quotes(region.tensor), region.end, available, kDownloadAgain);
      }
      if (region.begin < last.end) {
        refuse(path, "tensors {} and {} overlap", in_quotes(last.tensor), in_quotes(region.tensor));
      }
      if (region.begin > last.end) {
        refuse(path, "the {} bytes before tensor {} belong to no tensor", region.begin - last.end,
               in_quotes(region.tensor));
      }
      last = region;
    }
    if (last.end != available) {
      refuse(path, "its last {} bytes belong to no tensor", available - last.end);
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
