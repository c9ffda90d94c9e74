#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "ferrule/io.hpp"
#include "io/atomic_file.hpp"
#include "io/json.hpp"
#include "io/safetensors.hpp"
#include "io/tensor_bytes.hpp"
#include "registry/spelling.hpp"
#include "support/refuse.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail::safetensors {
namespace {

using registry::in_quotes;

bool is_stored_as_rows(DType dtype) { return block_elements(dtype) > 1; }

void check_tensors(const std::string& path, const std::vector<NamedTensor>& tensors) {
  std::set<std::string_view> names;
  for (const auto& [name, tensor] : tensors) {
    if (name == kMetadataKey) refuse(path, "the format reserves the name {}", in_quotes(name));
    if (!names.insert(name).second) refuse(path, "two tensors are named {}", in_quotes(name));
    require_values(fmt::format("{}: tensor {}", path, in_quotes(name)), tensor);
  }
}

Metadata with_row_types(const std::string& path, const std::vector<NamedTensor>& tensors,
                        Metadata metadata) {
  const auto reserve = [&](const std::string& key) {
    if (metadata.contains(key)) {
      refuse(path, "the metadata key {} is reserved, since it describes a tensor", in_quotes(key));
    }
    return key;
  };
  for (const auto& [name, tensor] : tensors) {
    const DType dtype = tensor.dtype();
    if (dtype == DType::u8) reserve(dtype_key(name));
    if (is_stored_as_rows(dtype)) metadata.emplace(reserve(dtype_key(name)), to_string(dtype));
    if (dtype == DType::bits) {
      metadata.emplace(reserve(row_length_key(name)), std::to_string(tensor.shape(-1)));
    }
  }
  return metadata;
}

std::string describe(const Tensor& tensor, uint64_t offset) {
  std::string dtype = "U8";
  Shape shape = shape_in_blocks(spec_of(tensor));
  if (is_stored_as_rows(tensor.dtype())) {
    shape[shape.size() - 1] *= block_bytes(tensor.dtype());
  } else {
    dtype = to_string(tensor.dtype());
    for (char& letter : dtype) letter = static_cast<char>(std::toupper(letter));
  }
  return fmt::format(R"({{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", dtype, shape, offset,
                     offset + tensor.byte_size());
}

/// The format allows no padding, so the widest types go first to keep every tensor aligned.
std::vector<size_t> data_order(const std::vector<NamedTensor>& tensors) {
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    return std::pair(-static_cast<int>(alignment(tensors[index].tensor.dtype())), index);
  });
  return order;
}

std::string make_header(const std::string& path, const std::vector<NamedTensor>& tensors,
                        const std::vector<size_t>& order, const Metadata& metadata) {
  const auto append = [&](std::string& members, std::string_view key, const std::string& value) {
    members += fmt::format("{}{}:{}", members.empty() ? "" : ",", json_string(path, key), value);
  };
  std::string members;
  if (!metadata.empty()) {
    std::string pairs;
    for (const auto& [key, value] : metadata) append(pairs, key, json_string(path, value));
    append(members, kMetadataKey, "{" + pairs + "}");
  }
  std::vector<uint64_t> offsets(tensors.size());
  uint64_t end = 0;
  for (const size_t index : order) {
    offsets[index] = end;
    end += tensors[index].tensor.byte_size();
  }
  for (size_t index = 0; index < tensors.size(); ++index) {
    append(members, tensors[index].name, describe(tensors[index].tensor, offsets[index]));
  }

  // Mapped data then starts on a cache line.
  constexpr size_t kDataAlignment = 64;
  std::string header = "{" + members + "}";
  header.append(-(kLengthBytes + header.size()) % kDataAlignment, ' ');
  if (header.size() > kMaxHeaderBytes) {
    refuse(path, "its names and metadata need {} bytes, and the limit is {}", header.size(),
           kMaxHeaderBytes);
  }
  parse_json(path + ": header", header);  // never write what the reader's limits would refuse
  return header;
}

void write(const std::string& path, const std::vector<NamedTensor>& tensors,
           const Metadata& metadata) {
  check_tensors(path, tensors);
  const std::vector<size_t> order = data_order(tensors);
  const std::string header =
      make_header(path, tensors, order, with_row_types(path, tensors, metadata));
  const uint64_t length = header.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  for (const size_t index : order) {
    stream_bytes(tensors[index].tensor,
                 [&](std::span<const std::byte> piece) { file.write(piece); });
  }
  file.commit();
}

}  // namespace
}  // namespace ferrule::detail::safetensors

void ferrule::write_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors,
                                const Metadata& metadata) {
  detail::safetensors::write(path, tensors, metadata);
}
