#include "data/table_file.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "data/table_text.hpp"
#include "ferrule/error.hpp"

namespace ferrule::tinyfoa::table {
namespace {

using namespace std::string_view_literals;

constexpr unsigned kChunkBytes = 32 * 1024;

gzFile open_file(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw InputError(path + ": a table is read more than once, so it must be a regular file");
  }
  gzFile file = gzopen(path.c_str(), "rbe");
  if (file == nullptr) {
    throw InputError(fmt::format("{}: cannot open it: {}", path, std::strerror(errno)));
  }
  return file;
}

void refuse_other_format(const std::string& path, std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kSignatures{{
      {"PK\3\4", "an .xlsx or .ods workbook, or a ZIP archive"},
      {"\xD0\xCF\x11\xE0", "an .xls workbook"},
      {"PAR1\x15", "a Parquet file"},
      {"SQLite format 3", "an SQLite database"},
      {"\x89HDF", "an HDF5 file"},
      {"MATLAB 5.0 MAT", "a MATLAB file"},
      {"%PDF-", "a PDF document"},
      {"\3757zXZ", "compressed with xz"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd"},
      {"BZh9", "compressed with bzip2"},
  }};
  // A safetensors file starts with its header's length in 8 bytes, and then with that header.
  if (start.starts_with("GGUF\3") || start.find("\0\0\0\0{\""sv) == 4) {
    throw InputError(path + ": it is a file of tensors, such as a model, and not data");
  }
  for (const auto& [signature, format] : kSignatures) {
    if (!start.starts_with(signature)) continue;
    throw InputError(
        fmt::format("{}: it is {}, not a text table; save the table as CSV", path, format));
  }
}

/// iconv's name for the encoding, or null for one that has a byte for each ASCII character.
const char* wide_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  // With no byte-order mark, UTF-16 shows in the zero half of each digit.
  size_t little = 0;
  size_t big = 0;
  const auto is_text = [](char byte) { return byte >= '\t' && byte <= '~'; };
  for (size_t index = 0; index + 1 < start.size(); index += 2) {
    little += is_text(start[index]) && start[index + 1] == 0;
    big += start[index] == 0 && is_text(start[index + 1]);
  }
  if (std::max(little, big) * 3 <= start.size()) return nullptr;
  return little > big ? "UTF-16LE" : "UTF-16BE";
}

bool is_binary(std::string_view start) {
  // Loggers pad their files with zeros.
  start = start.substr(0, start.find_last_not_of('\0') + 1);
  const auto is_control = [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < ' ');
  };
  return std::ranges::count_if(start, is_control) > 2 + std::ssize(start) / 20;
}

}  // namespace

class TextFile::Converter {
 public:
  explicit Converter(const char* encoding) : descriptor_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<intptr_t>(descriptor_) == -1) {
      throw Error(fmt::format("this system's iconv cannot read {}", encoding));
    }
  }
  ~Converter() { iconv_close(descriptor_); }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  /// Converts `bytes` up to the first invalid or unfinished character, and leaves the rest there.
  std::string take(std::string& bytes) const {
    std::string text(3 * bytes.size(), '\0');
    char* input = bytes.data();
    char* output = text.data();
    size_t input_left = bytes.size();
    size_t output_left = text.size();
    iconv(descriptor_, &input, &input_left, &output, &output_left);
    bytes.erase(0, bytes.size() - input_left);
    text.resize(text.size() - output_left);
    return text;
  }

 private:
  iconv_t descriptor_;
};

TextFile::TextFile(std::string path) : path_(std::move(path)), file_(open_file(path_), gzclose) {
  const std::string start = read_bytes();
  refuse_other_format(path_, start);
  if (const char* encoding = wide_encoding(start)) wide_ = std::make_unique<Converter>(encoding);
  decode(start);
  if (is_binary(text_)) {
    throw InputError(path_ + ": it is a binary file of an unknown kind, not a text table");
  }
}

TextFile::~TextFile() = default;

std::string TextFile::read_bytes() {
  std::string bytes(kChunkBytes, '\0');
  const int count = gzread(file_.get(), bytes.data(), kChunkBytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (count < 0 || status != Z_OK) {
    throw InputError(fmt::format(
        "{}: cannot read it: {}", path_,
        status == Z_ERRNO ? std::strerror(errno) : "its gzip data is damaged or cut short"));
  }
  bytes.resize(count);
  return bytes;
}

void TextFile::decode(const std::string& bytes) {
  position_ = 0;
  if (wide_ == nullptr) {
    text_ = bytes;
    return;
  }
  undecoded_ += bytes;
  text_ = wide_->take(undecoded_);
  if (text_.empty() && !undecoded_.empty()) {
    throw InputError(
        fmt::format("{}: line {}: its Unicode text is damaged or cut short", path_, line_number_));
  }
}

bool TextFile::refill() {
  if (position_ == text_.size()) decode(read_bytes());
  return !text_.empty();
}

bool TextFile::read_line(std::string& line) {
  line.clear();
  if (!refill()) return false;
  ++line_number_;
  do {
    const auto first = text_.begin() + position_;
    const auto end =
        std::find_if(first, text_.end(), [](char byte) { return byte == '\n' || byte == '\r'; });
    line.append(first, end);
    position_ = end - text_.begin();
    if (line.size() > kMaxRowBytes) {
      throw InputError(fmt::format("{}: line {}: it is longer than the limit of {} MiB", path_,
                                   line_number_, kMaxRowBytes >> 20));
    }
  } while (position_ == text_.size() && refill());
  if (!text_.empty()) {
    const char line_end = text_[position_++];
    if (line_end == '\r' && refill() && text_[position_] == '\n') ++position_;
  }
  repair_encoding(line);
  return true;
}

// Line by line, since files that were joined or edited on two systems mix encodings.
void TextFile::repair_encoding(std::string& line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  if (is_utf8(line)) return;
  if (windows_1252_ == nullptr) windows_1252_ = std::make_unique<Converter>("WINDOWS-1252");
  std::string text = windows_1252_->take(line);
  if (!line.empty()) {
    throw InputError(
        fmt::format("{}: line {}: it is neither UTF-8 nor Windows-1252; save the "
                    "table as UTF-8",
                    path_, line_number_));
  }
  line = std::move(text);
}

}  // namespace ferrule::tinyfoa::table
