#include "line_reader.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "base/unicode.hpp"
#include "ferrule/interruptible.hpp"

namespace ferrule::data {
namespace {

using namespace std::string_view_literals;

constexpr unsigned kChunkBytes = 32 * 1024;

std::string checked_path(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    refuse("{}: a table is read more than once, so it must be a regular file", path);
  }
  return path;
}

auto stream_reader(const std::string& name, const std::string& path) {
  const auto file = std::make_shared<File>(
      path == "-" || path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file->is_open()) refuse("{}: cannot open it: {}", name, last_error());
  // A terminal would wait again after its end.
  return [name, file, has_ended = false](std::span<std::byte> bytes) mutable -> size_t {
    while (!has_ended) {
      const ssize_t count = read(file->descriptor(), bytes.data(), bytes.size());
      if (count > 0) return count;
      has_ended = count == 0;
      if (count < 0 && errno != EINTR) refuse("{}: cannot read it: {}", name, last_error());
    }
    return 0;
  };
}

void refuse_other_format(const std::string& path, std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kSignatures{{
      {"\x1F\x8B\x08", "compressed with gzip"},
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
    refuse("{}: it is a file of tensors, such as a model, and not data", path);
  }
  for (const auto& [signature, format] : kSignatures) {
    if (!start.starts_with(signature)) continue;
    refuse("{}: it is {}, not a text table; save the table as CSV", path, format);
  }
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

class LineReader::Converter {
 public:
  explicit Converter(const std::string& encoding)
      : descriptor_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(descriptor_) != -1) return;
    refuse("--encoding: {} is not known; `iconv --list` has the names", in_quotes(encoding));
  }
  ~Converter() { iconv_close(descriptor_); }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  /// Takes the file's next bytes, or none at its end. From a fault on, the text is not UTF-8.
  std::string convert(const std::string& bytes) {
    rest_ += bytes;
    // In TSCII, one byte may stand for four characters.
    std::string text(12 * (rest_.size() + 1), '\0');
    char* input = rest_.data();
    char* output = text.data();
    size_t input_left = rest_.size();
    size_t output_left = text.size();
    // With no input, iconv gives up a letter that it has kept for the accents that might follow.
    const bool stopped = iconv(descriptor_, bytes.empty() ? nullptr : &input, &input_left, &output,
                               &output_left) == static_cast<size_t>(-1);
    const bool is_faulty = bytes.empty() ? !rest_.empty() : stopped && errno == EILSEQ;
    rest_.erase(0, is_faulty ? rest_.size() : rest_.size() - input_left);
    text.resize(text.size() - output_left);
    return is_faulty ? text + "\xFF" : text;
  }

 private:
  iconv_t descriptor_;
  /// The start of a character whose end has not been read yet.
  std::string rest_;
};

LineReader::LineReader(std::string path, std::string encoding)
    : path_(std::move(path)),
      encoding_(std::move(encoding)),
      read_(std::bind_front(&GzipReader::read, std::make_shared<GzipReader>(checked_path(path_)))) {
  start();
}

LineReader::LineReader(std::string name, const std::string& stream, std::string encoding)
    : path_(std::move(name)), encoding_(std::move(encoding)), read_(stream_reader(path_, stream)) {
  start();
}

void LineReader::start() {
  if (!encoding_.empty()) converter_ = std::make_unique<Converter>(encoding_);
  const std::string bytes = read_bytes();
  refuse_other_format(path_, bytes);
  decode(bytes);
  if (is_binary(text_)) refuse_encoding(1, ", but may be a binary file of an unknown kind");
}

void LineReader::refuse_encoding(int64_t line, std::string_view aside) const {
  refuse(
      "{}: line {}: it is not {} text{}; save it as UTF-8, or name its encoding with --encoding, "
      "such as windows-1252 or utf-16",
      path_, line, encoding_.empty() ? "UTF-8" : printable(encoding_), aside);
}

LineReader::~LineReader() = default;

std::string LineReader::read_bytes() {
  Interruptible::poll();
  std::string bytes(kChunkBytes, '\0');
  bytes.resize(read_(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

void LineReader::decode(const std::string& bytes) {
  position_ = 0;
  text_ = converter_ ? converter_->convert(bytes) : bytes;
  // What began a character may be all that a read gave.
  if (text_.empty() && !bytes.empty()) decode(read_bytes());
}

bool LineReader::refill() {
  if (position_ == text_.size()) decode(read_bytes());
  return !text_.empty();
}

bool LineReader::read_line(std::string& line) {
  line.clear();
  // The LF of a CRLF is looked for only now, since a stream may not have sent it before.
  if (std::exchange(follows_return_, false) && refill() && text_[position_] == '\n') ++position_;
  if (!refill()) return false;
  ++line_number_;
  do {
    const auto first = text_.begin() + position_;
    const auto end =
        std::find_if(first, text_.end(), [](char byte) { return byte == '\n' || byte == '\r'; });
    line.append(first, end);
    position_ = end - text_.begin();
    if (line.size() > kMaxRowBytes) {
      refuse("{}: line {}: it is longer than the limit of {} MiB", path_, line_number_,
             kMaxRowBytes >> 20);
    }
  } while (position_ == text_.size() && refill());
  if (!text_.empty()) follows_return_ = text_[position_++] == '\r';
  if (!is_utf8(line)) refuse_encoding(line_number_);
  // On any line, since files get joined.
  line.erase(0, line.size() - without_byte_order_mark(line).size());
  return true;
}

Lines lines_of(const std::string& path, const std::string& encoding) {
  return std::bind_front(&LineReader::read_line, std::make_shared<LineReader>(path, encoding));
}

}  // namespace ferrule::data
