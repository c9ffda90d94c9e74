#include "io/atomic_file.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/stored_type.hpp"
#include "io/tensor_bytes.hpp"
#include "registry/spelling.hpp"
#include "tensor/state.hpp"

namespace ferrule {
namespace detail {
namespace {

struct NpyType {
  /// A descriptor without its byte order.
  std::string_view code;
  std::string_view stored_name;
};

constexpr std::array<NpyType, 14> kNpyTypes{{
    {"f2", "f16"},
    {"f4", "f32"},
    {"f8", "f64"},
    {"i1", "i8"},
    {"i2", "i16"},
    {"i4", "i32"},
    {"i8", "i64"},
    {"u1", "u8"},
    {"u2", "u16"},
    {"u4", "u32"},
    {"u8", "u64"},
    {"b1", "bool"},
    {"c8", "c64"},
    {"c16", "c128"},
}};

const StoredType& stored_type(const std::string& path, std::string_view descriptor) {
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) {
    refuse(path, "this is an object array, which NumPy pickles; save an array of numbers");
  }
  const auto* found = std::ranges::find(kNpyTypes, code, &NpyType::code);
  if (found == kNpyTypes.end()) {
    refuse(path, "it has NumPy's dtype {}, which Ferrule cannot read; save it as another",
           registry::in_quotes(descriptor));
  }
  return *find_stored_type(found->stored_name);
}

std::string tensor_name(std::string_view path) {
  constexpr std::string_view kExtension = ".npy";
  path.remove_prefix(path.rfind('/') + 1);
  if (path.ends_with(kExtension)) path.remove_suffix(kExtension.size());
  return std::string(path);
}

/// Views the same storage with its first dimension innermost.
Tensor in_fortran_order(const Tensor& tensor) {
  Dims strides;
  int64_t stride = 1;
  for (const int64_t extent : tensor.shape()) {
    strides.push_back(stride);
    stride *= std::max<int64_t>(extent, 1);
  }
  return strided_view(tensor, tensor.shape(), strides);
}

}  // namespace

TensorFile open_npy(const Context& context, const std::string& path) {
  const auto file = std::make_shared<MappedFile>(path);
  const NpyHeader header = read_npy_header(path, as_text(*file));
  const StoredType& type = stored_type(path, header.descriptor);
  TensorFile::Entry entry{.name = tensor_name(path),
                          .shape = about(path, [&] { return Shape(header.shape); }),
                          .stored_bytes = file->bytes().size() - header.data_start};
  const uint64_t elements = about(path, [&] { return entry.shape.element_count(); });
  const uint64_t element_bytes = type.bits / 8;
  if (elements > entry.stored_bytes / element_bytes) {
    refuse(path, "{}{} needs more than the {} bytes that follow its header; {}", type.name,
           entry.shape, entry.stored_bytes, kDownloadAgain);
  }
  if (const uint64_t extra = entry.stored_bytes - elements * element_bytes; extra != 0) {
    refuse(path, "{} bytes follow its array; save each array as its own file", extra);
  }
  bind_entry(entry, type, context, file, header.data_start,
             header.descriptor.starts_with('>') ? std::endian::big : std::endian::little);
  if (header.fortran_order && entry.dtype) {
    entry.load = [load = entry.load] { return in_fortran_order(load()); };
  }
  return {path, {std::move(entry)}, {}};
}

}  // namespace detail

Tensor read_npy(const Context& context, const std::string& path) {
  const TensorFile file = detail::open_npy(context, path);
  return file.tensor(file.entries().front().name);
}

void write_npy(const std::string& path, const Tensor& tensor) {
  using detail::kNpyTypes;
  detail::require_values(path + ": the tensor", tensor);
  const DType dtype = tensor.dtype();
  const auto* type = std::ranges::find(kNpyTypes, to_string(dtype), &detail::NpyType::stored_name);
  if (type == kNpyTypes.end()) {
    detail::refuse(path, "NumPy has no {} dtype; convert the tensor, or use safetensors", dtype);
  }
  const std::string descriptor = (block_bytes(dtype) == 1 ? "|" : "<") + std::string(type->code);

  detail::AtomicFile file(path);
  file.write(detail::make_npy_header(descriptor, {tensor.shape().begin(), tensor.shape().end()}));
  detail::stream_bytes(tensor, [&](std::span<const std::byte> piece) { file.write(piece); });
  file.commit();
}

}  // namespace ferrule
