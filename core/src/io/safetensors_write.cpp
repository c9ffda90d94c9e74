#include <algorithm>
#include <numeric>
#include <set>

#include "base/atomic_file.hpp"
#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "ferrule/io.hpp"
#include "io/safetensors.hpp"
#include "io/tensor_bytes.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail::safetensors {
namespace {

bool is_stored_as_rows(DType dtype) { return block_elements(dtype) > 1; }

using Entries = std::vector<TensorFile::Entry>;

TensorSpec spec_of(const TensorFile::Entry& entry) {
  return {entry.shape, entry.dtype.value_or(DType::u8)};
}

size_t size_of(const TensorFile::Entry& entry) {
  return byte_size(entry.shape, spec_of(entry).dtype);
}

void check_entries(const std::string& path, const Entries& entries) {
  for (const TensorFile::Entry& entry : entries) {
    const std::string name = in_quotes(entry.name);
    if (entry.name == kMetadataKey) refuse("{}: the format reserves the name {}", path, name);
    if (!entry.dtype || !entry.load) refuse("{}: tensor {} has no dtype or no values", path, name);
  }
}

Tensor loaded(const std::string& path, const TensorFile::Entry& entry) {
  Tensor tensor = entry.load();
  const std::string name = in_quotes(entry.name);
  if (detail::spec_of(tensor) != spec_of(entry)) {
    refuse("{}: tensor {} is {}, not {}{}", path, name, tensor, spec_of(entry).dtype, entry.shape);
  }
  require_values(path + ": tensor " + name, tensor);
  return tensor;
}

Metadata with_row_types(const std::string& path, const Entries& tensors, Metadata metadata) {
  const auto reserve = [&](const std::string& key) {
    if (metadata.contains(key)) {
      refuse("{}: the metadata key {} is reserved, since it describes a tensor", path,
             in_quotes(key));
    }
    return key;
  };
  for (const TensorFile::Entry& entry : tensors) {
    const std::string& name = entry.name;
    const DType dtype = spec_of(entry).dtype;
    if (dtype == DType::u8) reserve(dtype_key(name));
    if (is_stored_as_rows(dtype)) metadata.emplace(reserve(dtype_key(name)), to_string(dtype));
    if (dtype == DType::bits) {
      metadata.emplace(reserve(row_length_key(name)),
                       std::to_string(entry.shape[entry.shape.size() - 1]));
    }
  }
  return metadata;
}

Json describe(const TensorFile::Entry& entry, uint64_t offset) {
  const TensorSpec spec = spec_of(entry);
  std::string dtype = "U8";
  Shape shape = shape_in_blocks(spec);
  if (is_stored_as_rows(spec.dtype)) {
    shape[shape.size() - 1] *= block_bytes(spec.dtype);
  } else {
    dtype = to_string(spec.dtype);
    for (char& letter : dtype) letter = ascii_upper(letter);
  }
  return {{"dtype", dtype},
          {"shape", Json::array_t(shape.begin(), shape.end())},
          {"data_offsets", {offset, offset + size_of(entry)}}};
}

/// The format allows no padding, so the widest types go first to keep every tensor aligned.
std::vector<size_t> data_order(const Entries& tensors) {
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    return std::pair(-static_cast<int>(alignment(spec_of(tensors[index]).dtype)), index);
  });
  return order;
}

std::string make_header(const std::string& path, const Entries& tensors,
                        const std::vector<size_t>& order, const Metadata& metadata) {
  const auto checked = [&](const std::string& text) {
    if (!is_utf8(text)) refuse("{}: the text {} is not valid UTF-8", path, in_quotes(text));
    return text;
  };
  Json::object_t members;
  for (const auto& [key, value] : metadata) checked(key), checked(value);
  if (!metadata.empty()) members.emplace_back(kMetadataKey, metadata);
  std::vector<uint64_t> offsets(tensors.size());
  uint64_t end = 0;
  for (const size_t index : order) {
    offsets[index] = end;
    end += size_of(tensors[index]);
  }
  for (size_t index = 0; index < tensors.size(); ++index) {
    members.emplace_back(checked(tensors[index].name), describe(tensors[index], offsets[index]));
  }

  // Mapped data then starts on a cache line.
  constexpr size_t kDataAlignment = 64;
  std::string header = Json(std::move(members)).dump();
  header.append(-(kLengthBytes + header.size()) % kDataAlignment, ' ');
  if (header.size() > kMaxHeaderBytes) {
    refuse("{}: its names and metadata need {} bytes, and the limit is {}", path, header.size(),
           kMaxHeaderBytes);
  }
  parse_json(path + ": header", header);  // never write what the reader's limits would refuse
  return header;
}

void write(const std::string& path, const Entries& tensors, const Metadata& metadata) {
  check_entries(path, tensors);
  const std::vector<size_t> order = data_order(tensors);
  const std::string header =
      make_header(path, tensors, order, with_row_types(path, tensors, metadata));
  const uint64_t length = header.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  for (const size_t index : order) {
    stream_bytes(loaded(path, tensors[index]),
                 [&](std::span<const std::byte> piece) { file.write(piece); });
  }
  file.commit();
}

}  // namespace
}  // namespace ferrule::detail::safetensors

void ferrule::write_safetensors(const std::string& path, const TensorFile& contents) {
  detail::safetensors::write(path, contents.entries(), contents.metadata());
}

void ferrule::write_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors,
                                const Metadata& metadata) {
  std::vector<TensorFile::Entry> entries;
  std::set<std::string_view> names;
  for (const NamedTensor& named : tensors) {
    const std::string name = in_quotes(named.name);
    if (!names.insert(named.name).second) refuse("{}: two tensors are named {}", path, name);
    if (!named.tensor.defined()) refuse("{}: tensor {} is undefined", path, name);
    entries.push_back({.name = named.name,
                       .shape = named.tensor.shape(),
                       .dtype = named.tensor.dtype(),
                       .load = [&named] { return named.tensor; }});
  }
  detail::safetensors::write(path, entries, metadata);
}
