#pragma once

#include "input_file.hpp"

namespace ferrule::data {

/// The most bytes in one row, so that a file with no line ends cannot fill memory.
inline constexpr size_t kMaxRowBytes = size_t{4} << 20;

/// The lines of a text file, plain or gzipped, as UTF-8.
class LineReader {
 public:
  /// No encoding means UTF-8. A file that is not text is an InputError that says what it is.
  LineReader(std::string path, std::string encoding);
  /// Follows a pipe or a device, or standard input for "-", and never waits for more than a line.
  LineReader(std::string name, const std::string& stream, std::string encoding);
  ~LineReader();

  /// Gives the next line without its LF, CRLF or CR. False at the end of the file.
  bool read_line(std::string& line);
  /// That of the last line read, from 1.
  int64_t line_number() const { return line_number_; }

 private:
  class Converter;

  void start();
  std::string read_bytes();
  bool refill();
  void decode(const std::string& bytes);
  [[noreturn]] void refuse_encoding(int64_t line, std::string_view aside = "") const;

  std::string path_;
  std::string encoding_;
  /// Gives no bytes only at the end.
  std::function<size_t(std::span<std::byte>)> read_;
  std::unique_ptr<Converter> converter_;
  std::string text_;
  size_t position_ = 0;
  int64_t line_number_ = 0;
  bool follows_return_ = false;
};

/// Gives the next line, as LineReader::read_line() does.
using Lines = std::function<bool(std::string&)>;
Lines lines_of(const std::string& path, const std::string& encoding);

}  // namespace ferrule::data
