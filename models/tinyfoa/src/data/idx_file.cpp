#include "data/idx_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "data/scratch_file.hpp"
#include "ferrule/error.hpp"

namespace ferrule::tinyfoa {
namespace {

// zlib passes a file without the gzip magic through unchanged.
class Stream {
 public:
  explicit Stream(const std::string& path)
      : path_(path), file_(gzopen(path.c_str(), "rbe"), &gzclose) {
    if (file_ == nullptr) refuse("cannot open it: " + std::generic_category().message(errno));
  }

  bool is_plain() const { return gzdirect(file_.get()) != 0; }

  // Falls short only at the end of the file.
  size_t read(std::span<std::byte> bytes) {
    const int received = gzread(file_.get(), bytes.data(), bytes.size());
    check_status();
    return received;
  }

  uint32_t read_header_word() {
    std::array<std::byte, 4> bytes{};
    if (read(bytes) < bytes.size()) {
      refuse("it is truncated: it ends inside its IDX header; copy or download it again");
    }
    uint32_t word = 0;
    for (const std::byte byte : bytes) word = word << 8 | std::to_integer<uint32_t>(byte);
    return word;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(path_ + ": " + cause);
  }

 private:
  void check_status() const {
    const int system_error = errno;
    int status = Z_OK;
    const std::string message = gzerror(file_.get(), &status);
    if (status == Z_OK) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_ERRNO) {
      refuse("cannot read it: " + std::generic_category().message(system_error));
    }
    if (status == Z_BUF_ERROR) {
      refuse("it is truncated: its gzip stream ends early; copy or download it again");
    }
    // zlib puts the path and a colon before the cause.
    const std::string cause = message.substr(message.rfind(": ") + 2);
    refuse("its gzip data is corrupt (" + cause + "); copy or download it again");
  }

  std::string path_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

// By a magic number's first three bytes.
const ElementType* element_type(uint32_t code) {
  constexpr uint32_t kFirstCode = 8;
  constexpr std::array kNames{"u8", "i8", "", "i16", "i32", "f32", "f64"};
  if (code < kFirstCode || code >= kFirstCode + kNames.size()) return nullptr;
  return find_element_type(kNames[code - kFirstCode]);
}

void read_header(Stream& stream, StoredArray& array) {
  const uint32_t magic = stream.read_header_word();
  array.type = element_type(magic >> 8);
  if (array.type == nullptr) {
    stream.refuse(fmt::format(
        "it is not an IDX file: its magic number is {:#010x}, where one such as 0x00000803 "
        "belongs{}",
        magic, stream.is_plain() ? "" : "; unpack it first, or name a table NAME.csv.gz"));
  }
  const int rank = static_cast<int>(magic & 0xff);
  if (rank < 1 || rank > FERRULE_MAX_RANK) {
    stream.refuse(fmt::format("its header gives {} dimensions, but only 1 to {} can be read", rank,
                              FERRULE_MAX_RANK));
  }
  while (array.shape.rank() < rank) array.shape.push_back(stream.read_header_word());
}

uint64_t stored_size(const Stream& stream, const StoredArray& array) {
  try {
    return array.shape.element_count() * array.type->bytes;
  } catch (const InputError&) {
    stream.refuse("its header gives the impossible shape " + to_string(array.shape));
  }
}

// So that no time or disk space is spent on a header's word alone.
void check_before_unpacking(const Stream& stream, const StoredArray& array, uint64_t file_size) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (stored_size(stream, array) / kBestDeflateRatio > file_size) {
    stream.refuse(fmt::format(
        "it is truncated: its {} gzipped bytes cannot hold the shape {}; copy or download it again",
        file_size, to_string(array.shape)));
  }
  array.check_row_size();
}

// Reading on past `expected` finds surplus data, and makes zlib check the CRC.
uint64_t unpack(Stream& stream, uint64_t expected, const ScratchFile& file) {
  std::vector<std::byte> piece(kPieceBytes);
  uint64_t size = 0;
  while (size <= expected) {
    const size_t received = stream.read(piece);
    if (received == 0) break;
    file.write(size, std::span(piece).first(received));
    size += received;
  }
  return size;
}

}  // namespace

StoredArray open_idx_file(const std::string& path, const std::string& scratch_folder) {
  const uint64_t file_size = InputFile(path).size();
  Stream stream(path);
  StoredArray array{.path = path, .big_endian = true};
  read_header(stream, array);
  const uint64_t expected = stored_size(stream, array);
  uint64_t found = 0;
  if (stream.is_plain()) {
    array.offset = sizeof(uint32_t) * (1 + array.shape.size());
    array.source = file_source(path);
    found = file_size - array.offset;
  } else {
    check_before_unpacking(stream, array, file_size);
    const auto unpacked = std::make_shared<ScratchFile>(scratch_folder);
    array.source = std::bind_front(&ScratchFile::read, unpacked);
    found = unpack(stream, expected, *unpacked);
  }
  if (found < expected) {
    stream.refuse(fmt::format(
        "it is truncated: the shape {} needs {} bytes, but {} follow; copy or download it again",
        to_string(array.shape), expected, found));
  }
  if (found > expected) {
    stream.refuse(fmt::format("it is damaged: more data follows the {} bytes of its shape {}",
                              expected, to_string(array.shape)));
  }
  return array;
}

bool starts_like_idx(std::string_view head) {
  if (head.starts_with(kGzipSignature)) return true;
  return head.size() > 2 && head[0] == 0 && head[1] == 0 &&
         element_type(static_cast<uint8_t>(head[2])) != nullptr;
}

}  // namespace ferrule::tinyfoa
