#include "registry/text.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <tuple>

#include "registry/blame.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = 65536;
constexpr size_t kMaxLineBytes = 4096;
// TOML++ recurses once per part of a dotted key, and keys nest across lines. This bounds its stack.
constexpr ptrdiff_t kMaxDots = 2048;

[[noreturn]] void fail(const fs::path& file, const std::string& cause) {
  throw InputError("cannot read the registry file " + file.string() + ": " + cause);
}

// Reads as a stream, since the file may be a pipe.
std::string read_bytes(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) fail(file, "it is a directory; name a TOML file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail(file, std::generic_category().message(errno));
  std::string bytes(kMaxFileBytes + 1, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (stream.bad()) fail(file, std::generic_category().message(errno));
  bytes.resize(static_cast<size_t>(stream.gcount()));
  if (bytes.size() > kMaxFileBytes) {
    fail(file, "it is larger than the limit of " + std::to_string(kMaxFileBytes) + " bytes");
  }
  return bytes;
}

std::string from_utf16(const fs::path& file, std::string_view bytes, bool big_endian) {
  const char* const damaged = "it is neither UTF-8 nor valid UTF-16; save it as UTF-8";
  if (bytes.size() % 2 != 0) fail(file, damaged);
  std::u16string units;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    units += static_cast<char16_t>(big_endian ? (first << 8) | second : (second << 8) | first);
  }
  try {
    // The standard library's one transcoder that is neither deprecated nor tied to a locale.
    const std::u8string text = fs::path(units).u8string();
    return {text.begin(), text.end()};
  } catch (const std::system_error&) {
    fail(file, damaged);
  }
}

// Windows PowerShell writes UTF-16. TOML begins with ASCII, so a zero byte tells it without a mark.
std::string to_utf8(const fs::path& file, const std::string& bytes) {
  if (bytes.size() < 2) return bytes;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_utf16(file, bytes, false);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_utf16(file, bytes, true);
  return bytes;
}

void check_line(const std::string& line) {
  if (line.find('\r') < line.size() - 1) {
    throw InputError("the line ends in CR alone; save the file with LF or CRLF line ends");
  }
  if (line.size() > kMaxLineBytes) {
    throw InputError("the line is longer than the limit of " + std::to_string(kMaxLineBytes) +
                     " bytes");
  }
}

}  // namespace

std::string read_config_text(const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = to_utf8(file, read_bytes(file));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\0') != std::string::npos) fail(file, "it is not UTF-8 or UTF-16 text");

  // TOML++ checks this too, but a block at a time, so it would name the wrong line.
  require_utf8(file, text);
  size_t number = 0;
  for (const std::string& line : split(text, '\n')) {
    blame(file.string() + ":" + std::to_string(++number), [&] { check_line(line); });
  }
  if (std::ranges::count(text, '.') > kMaxDots) {
    fail(file, "it has more than the limit of " + std::to_string(kMaxDots) + " dots");
  }
  return text;
}

void require_utf8(const std::string& file, std::string_view text) {
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    try {
      std::ignore = fs::path(std::u8string(line.begin(), line.end())).u32string();
    } catch (const std::system_error&) {
      throw InputError(file + ":" + std::to_string(number) +
                       ": the text is not UTF-8; save the file as UTF-8");
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

}  // namespace ferrule::registry
