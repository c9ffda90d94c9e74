#include "io/npy_header.hpp"

#include <charconv>
#include <cstring>
#include <set>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "io/formats.hpp"

namespace ferrule::detail {
namespace {

constexpr size_t kLengthOffset = kNpySignature.size() + 2;
/// Ten times NumPy's own limit.
constexpr size_t kMaxHeaderBytes = 100'000;

class DictionaryParser {
 public:
  DictionaryParser(std::string_view path, std::string_view text)
      : path_(path), size_(text.size()), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> unseen{"descr", "fortran_order", "shape"};
    require("{");
    each_item("}", [&] {
      const std::string_view key = string();
      if (unseen.erase(key) == 0) {
        refuse("{}: its header's key {} is unknown or repeated", path_, in_quotes(key));
      }
      require(":");
      if (key == "descr") header.descriptor = descriptor();
      if (key == "fortran_order") header.fortran_order = boolean();
      if (key == "shape") {
        require("(");
        each_item(")", [&] { header.shape.push_back(extent()); });
      }
    });
    skip_spaces();
    if (!rest_.empty()) fail("the end");
    if (!unseen.empty()) refuse("{}: its header has no {}", path_, in_quotes(*unseen.begin()));
    return header;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    refuse("{}: its header is damaged: expected {} at byte {} of it", path_, expected,
           size_ - rest_.size());
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void require(std::string_view token) {
    if (!take(token)) fail(in_quotes(token));
  }

  template <class Action>
  void each_item(std::string_view closer, const Action& read_item) {
    while (!take(closer)) {
      read_item();
      if (!take(",")) return require(closer);
    }
  }

  std::string_view string() {
    const std::string_view quote = take("'") ? "'" : "\"";
    if (quote != "'" && !take(quote)) fail("a string");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    require(quote);
    return text;
  }

  std::string_view descriptor() {
    if (take("[")) refuse("{}: this is a structured array; save each field as its own file", path_);
    return string();
  }

  bool boolean() {
    if (take("True")) return true;
    if (!take("False")) fail("True or False");
    return false;
  }

  int64_t extent() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail("an extent from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2 wrote this after a long integer.
    return value;
  }

  std::string_view path_;
  size_t size_;
  std::string_view rest_;
};

}  // namespace

NpyHeader read_npy_header(const std::string& path, std::string_view bytes) {
  if (!bytes.starts_with(kNpySignature)) {
    refuse_other_formats(path, bytes, ".npy");
    refuse("{}: this is not a .npy file: it lacks NumPy's signature", path);
  }
  if (bytes.size() < kLengthOffset + sizeof(uint32_t)) {
    refuse("{}: {} bytes are too few for .npy; {}", path, bytes.size(), kDownloadAgain);
  }
  const auto major = static_cast<uint8_t>(bytes[kLengthOffset - 2]);
  const auto minor = static_cast<uint8_t>(bytes[kLengthOffset - 1]);
  if (major < 1 || major > 3 || minor != 0) {
    refuse("{}: it has .npy version {}.{}, and Ferrule reads 1.0, 2.0 and 3.0", path, major, minor);
  }
  const size_t length_bytes = major == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, &bytes[kLengthOffset], length_bytes);
  const std::string_view rest = bytes.substr(kLengthOffset + length_bytes);
  NpyHeader header =
      DictionaryParser(path, take_header(path, rest, length, kMaxHeaderBytes)).parse();
  header.data_start = kLengthOffset + length_bytes + length;
  return header;
}

std::string make_npy_header(std::string_view descriptor, const std::vector<int64_t>& shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descriptor, join(shape), shape.size() == 1 ? "," : "");
  constexpr size_t kDataAlignment = 64;
  text.append(-(kLengthOffset + sizeof(uint16_t) + text.size() + 1) % kDataAlignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(kNpySignature) + version_and_length + text;
}

}  // namespace ferrule::detail
