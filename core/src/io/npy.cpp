#include "base/atomic_file.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/stored_type.hpp"
#include "io/tensor_bytes.hpp"
#include "tensor/state.hpp"

namespace ferrule {
namespace detail {
namespace {

const StoredType& stored_type(const std::string& path, std::string_view descriptor) {
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) {
    refuse("{}: this is an object array, which NumPy pickles; save an array of numbers", path);
  }
  // NumPy counts bytes where Ferrule counts bits: its f4 is f32.
  const int bits = code.empty() ? 0 : 8 * parse_number<uint8_t>(code.substr(1)).value_or(0);
  const StoredType* type =
      find_stored_type(code == "b1" ? "bool" : fmt::format("{}{}", code.substr(0, 1), bits));
  if (type == nullptr) {
    refuse("{}: it has NumPy's dtype {}, which Ferrule cannot read; save it as another", path,
           in_quotes(descriptor));
  }
  return *type;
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
                          .shape = blame(path, [&] { return Shape(header.shape); }),
                          .stored_bytes = file->bytes().size() - header.data_start};
  const uint64_t elements = blame(path, [&] { return entry.shape.element_count(); });
  const uint64_t element_bytes = type.bits / 8;
  if (elements > entry.stored_bytes / element_bytes) {
    refuse("{}: {}{} needs more than the {} bytes that follow its header; {}", path, type.name,
           entry.shape, entry.stored_bytes, kDownloadAgain);
  }
  if (const uint64_t extra = entry.stored_bytes - elements * element_bytes; extra != 0) {
    refuse("{}: {} bytes follow its array; save each array as its own file", path, extra);
  }
  bind_entry(entry, type, context, file, header.data_start,
             header.descriptor.starts_with('>') ? std::endian::big : std::endian::little);
  for (std::function<Tensor()>* load : {&entry.load, &entry.load_stored}) {
    if (header.fortran_order && *load)
      *load = [plain = *load] { return in_fortran_order(plain()); };
  }
  return {path, {std::move(entry)}, {}};
}

}  // namespace detail

Tensor read_npy(const Context& context, const std::string& path) {
  const TensorFile file = detail::open_npy(context, path);
  return file.tensor(file.entries().front().name);
}

void write_npy(const std::string& path, const Tensor& tensor) {
  detail::require_values(path + ": the tensor", tensor);
  const DType dtype = tensor.dtype();
  if (dtype == DType::bf16 || block_elements(dtype) > 1) {
    refuse("{}: NumPy has no {} dtype; convert the tensor, or use safetensors", path, dtype);
  }
  const int64_t bytes = block_bytes(dtype);
  const auto descriptor = fmt::format("{}{}{}", bytes == 1 ? '|' : '<', to_string(dtype)[0], bytes);

  AtomicFile file(path);
  file.write(detail::make_npy_header(descriptor, {tensor.shape().begin(), tensor.shape().end()}));
  detail::stream_bytes(tensor, [&](std::span<const std::byte> piece) { file.write(piece); });
  file.commit();
}

}  // namespace ferrule
