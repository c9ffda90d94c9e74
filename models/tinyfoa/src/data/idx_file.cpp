#include "data/idx_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <system_error>
#include <type_traits>

#include "ferrule/error.hpp"

namespace ferrule::tinyfoa {
namespace {

using Bytes = std::vector<std::byte>;

// zlib passes a file without the gzip magic through unchanged.
class Stream {
 public:
  explicit Stream(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), &gzclose) {
    if (file_ == nullptr) {
      throw InputError("cannot open it: " + std::generic_category().message(errno));
    }
  }

  // Fewer bytes only at the end of the file. The buffer grows with what has really arrived, so
  // that a count from a damaged header allocates next to nothing.
  Bytes read(size_t count) {
    constexpr size_t kChunk = size_t{1} << 20;
    Bytes bytes;
    while (bytes.size() < count) {
      const size_t start = bytes.size();
      const size_t wanted = count - start < 2 * kChunk ? count - start : kChunk;
      if (start + wanted > bytes.capacity()) bytes.reserve(std::min(count, 2 * (start + wanted)));
      bytes.resize(start + wanted);
      const int received = gzread(file_.get(), bytes.data() + start, wanted);
      check_status();
      bytes.resize(start + received);
      if (static_cast<size_t>(received) < wanted) break;
    }
    return bytes;
  }

 private:
  void check_status() const {
    const int system_error = errno;
    int status = Z_OK;
    const std::string message = gzerror(file_.get(), &status);
    if (status == Z_OK) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_ERRNO) {
      throw InputError("cannot read it: " + std::generic_category().message(system_error));
    }
    if (status == Z_BUF_ERROR) {
      throw InputError("it is truncated: its gzip stream ends early; copy or download it again");
    }
    // zlib puts the path and a colon before the cause.
    const std::string cause = message.substr(message.rfind(": ") + 2);
    throw InputError("its gzip data is corrupt (" + cause + "); copy or download it again");
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

template <class T>
T load_big_endian(const std::byte* source) {
  std::array<std::byte, sizeof(T)> bytes{};
  std::copy_n(source, sizeof(T), bytes.begin());
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <class Stored, class Kept>
Bytes decode(const Bytes& stored) {
  const size_t count = stored.size() / sizeof(Stored);
  Bytes kept(count * sizeof(Kept));
  for (size_t index = 0; index < count; ++index) {
    const auto value = load_big_endian<Stored>(stored.data() + index * sizeof(Stored));
    if constexpr (std::is_floating_point_v<Stored>) {
      if (std::isnan(value) || std::abs(value) > std::numeric_limits<Kept>::max()) {
        throw InputError(fmt::format("element {} is {}, which is not a finite f32", index, value));
      }
    }
    const auto converted = static_cast<Kept>(value);
    std::memcpy(kept.data() + index * sizeof(Kept), &converted, sizeof(Kept));
  }
  return kept;
}

struct ElementType {
  std::byte code;
  size_t stored_bytes;
  DType dtype;
  Bytes (*decode)(const Bytes&);  // Null where the bytes are kept as they are.
};

constexpr std::array<ElementType, 6> kElementTypes{{
    {std::byte{0x08}, 1, DType::u8, nullptr},
    {std::byte{0x09}, 1, DType::i8, nullptr},
    {std::byte{0x0b}, 2, DType::i32, decode<int16_t, int32_t>},
    {std::byte{0x0c}, 4, DType::i32, decode<int32_t, int32_t>},
    {std::byte{0x0d}, 4, DType::f32, decode<float, float>},
    {std::byte{0x0e}, 8, DType::f32, decode<double, float>},
}};

Bytes read_header_part(Stream& stream, size_t count) {
  Bytes bytes = stream.read(count);
  if (bytes.size() < count) {
    throw InputError("it is truncated: it ends inside its IDX header; copy or download it again");
  }
  return bytes;
}

const ElementType& element_type(const Bytes& magic) {
  const auto type = std::ranges::find(kElementTypes, magic[2], &ElementType::code);
  if (magic[0] != std::byte{0} || magic[1] != std::byte{0} || type == kElementTypes.end()) {
    throw InputError(fmt::format(
        "it is not an IDX file: its magic number is {:#010x}, where one such as 0x00000803 belongs",
        load_big_endian<uint32_t>(magic.data())));
  }
  return *type;
}

Shape read_shape(Stream& stream, int rank) {
  if (rank < 1 || rank > FERRULE_MAX_RANK) {
    throw InputError(fmt::format("its header gives {} dimensions, but only 1 to {} can be read",
                                 rank, FERRULE_MAX_RANK));
  }
  Shape shape;
  while (shape.rank() < rank) {
    shape.push_back(load_big_endian<uint32_t>(read_header_part(stream, 4).data()));
  }
  return shape;
}

size_t stored_size(const Shape& shape, size_t element_bytes) {
  ptrdiff_t size = element_bytes;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) {
      throw InputError("its header gives the impossible shape " + to_string(shape));
    }
  }
  return size;
}

IdxArray read_array(Stream& stream) {
  const Bytes magic = read_header_part(stream, 4);
  const ElementType& type = element_type(magic);
  const Shape shape = read_shape(stream, std::to_integer<int>(magic[3]));
  const size_t expected = stored_size(shape, type.stored_bytes);
  // Asking for one byte more finds surplus data, and makes zlib go on to check the CRC.
  Bytes bytes = stream.read(expected + 1);
  if (bytes.size() < expected) {
    throw InputError(fmt::format(
        "it is truncated: the shape {} needs {} bytes, but {} follow; copy or download it again",
        to_string(shape), expected, bytes.size()));
  }
  if (bytes.size() > expected) {
    throw InputError(fmt::format("it is damaged: more data follows the {} bytes of its shape {}",
                                 expected, to_string(shape)));
  }
  if (type.decode != nullptr) bytes = type.decode(bytes);
  return {shape, type.dtype, std::move(bytes)};
}

}  // namespace

IdxArray read_idx_file(const std::string& path) {
  try {
    Stream stream(path);
    return read_array(stream);
  } catch (const InputError& error) {
    throw InputError(path + ": " + error.what());
  }
}

}  // namespace ferrule::tinyfoa
