#include "io/gguf_header.hpp"

#include <algorithm>
#include <bit>

#include "base/refuse.hpp"
#include "io/formats.hpp"
#include "io/stored_type.hpp"

namespace ferrule::detail::gguf {
namespace {

constexpr uint64_t kMaxKeys = 65'536;
constexpr uint64_t kMaxTensors = 65'536;
constexpr uint64_t kMaxNameBytes = 1'024;
constexpr uint64_t kMaxValueBytes = 100'000'000;
constexpr int64_t kDefaultAlignment = 32;
constexpr int64_t kMaxAlignment = int64_t{1} << 30;
/// Far above any file, and low enough that sums of offsets and sizes cannot overflow.
constexpr uint64_t kMaxDataBytes = uint64_t{1} << 60;

class HeaderReader {
 public:
  HeaderReader(Context context, const std::string& path)
      : context_(std::move(context)),
        path_(path),
        header_{.file = std::make_shared<MappedFile>(path)},
        bytes_(as_text(*header_.file)) {}

  Header read() {
    check_signature();
    check_version(take<uint32_t>());
    const uint64_t tensor_count = take_count("tensors", kMaxTensors);
    const uint64_t key_count = take_count("keys", kMaxKeys);
    for (uint64_t index = 0; index < key_count; ++index) read_value();
    alignment_ = stated_alignment();
    std::vector<Listed> tensors;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): the count is not yet proven.
    for (uint64_t index = 0; index < tensor_count; ++index) tensors.push_back(read_tensor());
    const uint64_t data_start = (position_ + alignment_ - 1) / alignment_ * alignment_;
    for (const Listed& tensor : tensors) header_.entries.push_back(bind(tensor, data_start));
    check_regions(std::move(tensors), data_start);
    return std::move(header_);
  }

 private:
  struct Listed {
    std::string_view name;
    Shape shape;
    uint32_t type_number = 0;
    /// From the start of the data.
    uint64_t offset = 0;
    /// Zero for an unknown type.
    uint64_t bytes = 0;
  };

  /// For errors: the file, and what is being read in it.
  std::string subject() const {
    if (kind_.empty()) return path_;
    return name_ ? fmt::format("{}: {} {}", path_, kind_, in_quotes(*name_))
                 : fmt::format("{}: the {} at byte {}", path_, kind_, item_start_);
  }

  std::string_view take_bytes(uint64_t count) {
    const uint64_t left = bytes_.size() - position_;
    if (count > left) {
      refuse("{}: the header lacks at least {} bytes after the file's {}; {}", subject(),
             count - left, bytes_.size(), kDownloadAgain);
    }
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }

  template <class Number>
  Number take() {
    return load<Number>(take_bytes(sizeof(Number)));
  }

  uint64_t take_count(std::string_view what, uint64_t limit) {
    const auto count = take<uint64_t>();
    if (count > limit)
      refuse("{}: it claims {} {}, and the limit is {}", subject(), count, what, limit);
    return count;
  }

  std::string_view take_name(std::string_view kind) {
    kind_ = kind;
    item_start_ = position_;
    name_.reset();
    name_ = take_bytes(take_count("bytes for one name", kMaxNameBytes));
    return *name_;
  }

  Type take_type() {
    const auto number = take<uint32_t>();
    if (number > static_cast<uint32_t>(Type::f64)) {
      refuse("{}: its type is {}, which GGUF does not define", subject(), number);
    }
    return static_cast<Type>(number);
  }

  void check_signature() {
    if (bytes_.empty() || !kSignature.starts_with(bytes_.substr(0, kSignature.size()))) {
      refuse_other_formats(path_, bytes_, "a GGUF file");
      for (const std::string_view older : {"lmgg", "fmgg", "tjgg"}) {
        if (!bytes_.starts_with(older)) continue;
        refuse("{}: this is a GGML file, which is older than GGUF; convert the model again", path_);
      }
      refuse("{}: this is not a GGUF file: it does not start with \"GGUF\"", path_);
    }
    take_bytes(kSignature.size());
  }

  void check_version(uint32_t version) const {
    if (version == 2 || version == 3) return;
    if (version != 0 && (version & 0xff'ffffU) == 0) {
      refuse("{}: this GGUF file is big-endian; get the little-endian one", path_);
    }
    refuse("{}: this is GGUF version {}, and Ferrule reads versions 2 and 3", path_, version);
  }

  void read_value() {
    Value value{.path = header_.file->path(), .key = take_name("key"), .type = take_type()};
    if (!header_.positions.emplace(value.key, header_.values.size()).second) {
      refuse("{}: two keys are named {}", path_, in_quotes(value.key));
    }
    if (value.type == Type::array) {
      value.is_array = true;
      value.type = take_type();
      if (value.type == Type::array)
        refuse("{}: Ferrule does not read arrays of arrays", subject());
      value.count = take_count("items", kMaxValueBytes / item_bytes(value.type));
    }
    const size_t start = position_;
    if (value.type == Type::text) {
      for (uint64_t index = 0; index < value.count; ++index) {
        take_bytes(take_count("bytes for one text", kMaxValueBytes));
      }
    } else {
      take_bytes(value.count * item_bytes(value.type));
    }
    value.bytes = bytes_.substr(start, position_ - start);
    header_.values.push_back(value);
  }

  uint64_t stated_alignment() const {
    const Value* stated = header_.find("general.alignment");
    const int64_t alignment = stated != nullptr ? stated->integer() : kDefaultAlignment;
    if (alignment < 1 || alignment > kMaxAlignment ||
        !std::has_single_bit(static_cast<uint64_t>(alignment))) {
      refuse("{}: general.alignment is {}, but must be a power of two up to 2^30", path_,
             alignment);
    }
    return alignment;
  }

  Shape take_shape() {
    const auto rank = take<uint32_t>();
    if (rank > FERRULE_MAX_RANK) {
      refuse("{}: it claims {} dimensions, and the limit is {}", subject(), rank, FERRULE_MAX_RANK);
    }
    std::vector<int64_t> extents(rank);
    for (int64_t& extent : extents) {
      extent = static_cast<int64_t>(take_count("elements in one dimension", kMaxDataBytes));
    }
    std::ranges::reverse(extents);
    return Shape(extents);
  }

  uint64_t stored_bytes(const Shape& shape, const TensorType* type) const {
    const uint64_t elements = blame(subject(), [&] { return shape.element_count(); });
    if (type == nullptr) return 0;
    const int64_t row = shape.empty() ? 1 : shape[shape.size() - 1];
    if (row % type->block_elements != 0) {
      refuse("{}: its rows have {} elements, which is no multiple of a {} block's {}", subject(),
             row, type->name, type->block_elements);
    }
    const uint64_t blocks = elements / type->block_elements;
    if (blocks > kMaxDataBytes / type->block_bytes) {
      refuse("{}: {}{} is too large for any file", subject(), type->name, shape);
    }
    return blocks * type->block_bytes;
  }

  Listed read_tensor() {
    Listed tensor{.name = take_name("tensor"),
                  .shape = take_shape(),
                  .type_number = take<uint32_t>(),
                  .offset = take_count("bytes before its data", kMaxDataBytes)};
    tensor.bytes = stored_bytes(tensor.shape, find_tensor_type(tensor.type_number));
    if (tensor.offset % alignment_ != 0) {
      refuse("{}: its offset {} is no multiple of the file's alignment, {}", subject(),
             tensor.offset, alignment_);
    }
    return tensor;
  }

  TensorFile::Entry bind(const Listed& tensor, uint64_t data_start) const {
    TensorFile::Entry entry{
        .name = std::string(tensor.name), .shape = tensor.shape, .stored_bytes = tensor.bytes};
    const TensorType* type = find_tensor_type(tensor.type_number);
    if (type == nullptr) {
      entry.stored_dtype = fmt::format("ggml type {}", tensor.type_number);
      return entry;
    }
    const StoredType* plain = find_stored_type(type->name);
    bind_entry(entry, plain != nullptr ? *plain : StoredType{type->name, 0, type->dtype}, context_,
               header_.file, data_start + tensor.offset);
    return entry;
  }

  void check_regions(std::vector<Listed> tensors, uint64_t data_start) const {
    if (tensors.empty()) return;
    std::ranges::sort(tensors, {},
                      [](const Listed& tensor) { return std::pair(tensor.offset, tensor.bytes); });
    for (size_t index = 1; index < tensors.size(); ++index) {
      const Listed& before = tensors[index - 1];
      if (tensors[index].offset >= before.offset + before.bytes) continue;
      refuse("{}: tensors {} and {} overlap", path_, in_quotes(before.name),
             in_quotes(tensors[index].name));
    }
    const uint64_t needed = data_start + tensors.back().offset + tensors.back().bytes;
    if (needed > bytes_.size()) {
      refuse("{}: {} of its {} bytes are missing; {}", path_, needed - bytes_.size(), needed,
             kDownloadAgain);
    }
  }

  Context context_;
  std::string path_;
  Header header_;
  std::string_view bytes_;
  size_t position_ = 0;
  uint64_t alignment_ = kDefaultAlignment;
  /// "key" or "tensor", where it starts and its name, while one is being read.
  std::string_view kind_;
  size_t item_start_ = 0;
  std::optional<std::string_view> name_;
};

}  // namespace

const Value* Header::find(std::string_view key) const {
  const auto found = positions.find(key);
  return found != positions.end() ? &values[found->second] : nullptr;
}

const Value& Header::at(std::string_view key) const {
  if (const Value* value = find(key)) return *value;
  refuse("{}: it has no key {}", file->path(), in_quotes(key));
}

Header read_header(const Context& context, const std::string& path) {
  return HeaderReader(context, path).read();
}

}  // namespace ferrule::detail::gguf
