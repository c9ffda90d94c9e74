#include "arrays/idx_file.hpp"

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"

namespace ferrule::data {
namespace {

uint32_t read_header_word(GzipReader& stream, const std::string& path) {
  std::array<std::byte, 4> bytes{};
  if (stream.read(bytes) < bytes.size()) {
    refuse("{}: it is truncated: it ends inside its IDX header; copy or download it again", path);
  }
  uint32_t word = 0;
  for (const std::byte byte : bytes) word = word << 8 | std::to_integer<uint32_t>(byte);
  return word;
}

// By a magic number's first three bytes.
const ElementType* element_type(uint32_t code) {
  constexpr uint32_t kFirstCode = 8;
  constexpr std::array kNames{"u8", "i8", "", "i16", "i32", "f32", "f64"};
  if (code < kFirstCode || code >= kFirstCode + kNames.size()) return nullptr;
  return find_element_type(kNames[code - kFirstCode]);
}

void read_header(GzipReader& stream, StoredArray& array) {
  const uint32_t magic = read_header_word(stream, array.path);
  array.type = element_type(magic >> 8);
  if (array.type == nullptr) {
    refuse(
        "{}: it is not an IDX file: its magic number is {:#010x}, where one such as 0x00000803 "
        "belongs{}",
        array.path, magic,
        stream.is_plain() ? "" : "; unpack it first, or name a table NAME.csv.gz");
  }
  const int rank = static_cast<int>(magic & 0xff);
  if (rank < 1 || rank > FERRULE_MAX_RANK) {
    refuse("{}: its header gives {} dimensions, but only 1 to {} can be read", array.path, rank,
           FERRULE_MAX_RANK);
  }
  while (array.shape.rank() < rank) array.shape.push_back(read_header_word(stream, array.path));
}

uint64_t stored_size(const StoredArray& array) {
  try {
    return array.shape.element_count() * array.type->bytes;
  } catch (const InputError&) {
    refuse("{}: its header gives the impossible shape {}", array.path, array.shape);
  }
}

// So that no time or disk space is spent on a header's word alone.
void check_before_unpacking(const StoredArray& array, uint64_t file_size) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (stored_size(array) / kBestDeflateRatio > file_size) {
    refuse(
        "{}: it is truncated: its {} gzipped bytes cannot hold the shape {}; copy or download it "
        "again",
        array.path, file_size, array.shape);
  }
  array.check_row_size();
}

// Reading on past `expected` finds surplus data, and makes zlib check the CRC.
uint64_t unpack(GzipReader& stream, uint64_t expected, const ScratchFile& file) {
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
  GzipReader stream(path);
  StoredArray array{.path = path, .big_endian = true};
  read_header(stream, array);
  const uint64_t expected = stored_size(array);
  uint64_t found = 0;
  if (stream.is_plain()) {
    array.offset = sizeof(uint32_t) * (1 + array.shape.size());
    array.source = file_source(path);
    found = file_size - array.offset;
  } else {
    check_before_unpacking(array, file_size);
    const auto unpacked = std::make_shared<ScratchFile>(scratch_folder);
    array.source = std::bind_front(&ScratchFile::read, unpacked);
    found = unpack(stream, expected, *unpacked);
  }
  if (found < expected) {
    refuse(
        "{}: it is truncated: the shape {} needs {} bytes, but {} follow; copy or download it "
        "again",
        array.path, array.shape, expected, found);
  }
  if (found > expected) {
    refuse("{}: it is damaged: more data follows the {} bytes of its shape {}", array.path,
           expected, array.shape);
  }
  return array;
}

bool starts_like_idx(std::string_view head) {
  if (head.starts_with(kGzipSignature)) return true;
  return head.size() > 2 && head[0] == 0 && head[1] == 0 &&
         element_type(static_cast<uint8_t>(head[2])) != nullptr;
}

}  // namespace ferrule::data
