#pragma once

#include <zlib.h>

#include <cstdint>
#include <memory>
#include <string>

namespace ferrule::tinyfoa::table {

/// The most bytes in one row, so that a file with no line ends cannot fill memory.
inline constexpr size_t kMaxRowBytes = size_t{4} << 20;

/// The lines of a text file, plain or gzipped, in UTF-8 whatever the file's encoding.
class TextFile {
 public:
  /// A file that is not text is an InputError that says what it is.
  explicit TextFile(std::string path);
  ~TextFile();

  /// Gives the next line without its LF, CRLF or CR. False at the end of the file.
  bool read_line(std::string& line);
  /// That of the last line read, from 1.
  int64_t line_number() const { return line_number_; }
  /// Whether some line so far was not UTF-8, and so was read as Windows-1252.
  bool guessed_encoding() const { return windows_1252_ != nullptr; }

 private:
  class Converter;

  std::string read_bytes();
  bool refill();
  void decode(const std::string& bytes);
  void repair_encoding(std::string& line);

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::unique_ptr<Converter> wide_;
  std::unique_ptr<Converter> windows_1252_;
  /// The start of a wide character whose end has not been read yet.
  std::string undecoded_;
  std::string text_;
  size_t position_ = 0;
  int64_t line_number_ = 0;
};

}  // namespace ferrule::tinyfoa::table
