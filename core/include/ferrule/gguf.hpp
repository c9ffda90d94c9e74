#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/io.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

/// A mapped GGUF file of version 2 or 3, with all the parts of a split one. It is a cheap handle.
class GgufFile {
 public:
  /// Reads the headers alone. A damaged file or a missing part is an InputError.
  static GgufFile open(const Context& context, const std::string& path);

  const std::string& path() const;
  /// Shapes are outermost first. Its metadata is a text for each key, with arrays summarized.
  const TensorFile& tensors() const;

  /// In the file's order.
  std::vector<std::string> keys() const;
  bool contains(std::string_view key) const;
  bool is_array(std::string_view key) const;

  // A missing key, or a value of another kind, is an InputError that names the file and the key.
  // Views of text last as long as the file or a copy of it.
  int64_t integer(std::string_view key) const;
  /// Also reads an integer.
  double real(std::string_view key) const;
  bool boolean(std::string_view key) const;
  std::string_view text(std::string_view key) const;
  /// Also reads booleans, as 0 and 1.
  std::vector<int64_t> integers(std::string_view key) const;
  std::vector<double> reals(std::string_view key) const;
  std::vector<std::string_view> texts(std::string_view key) const;

 private:
  struct State;
  explicit GgufFile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Whether the path is a file that begins as GGUF does.
bool is_gguf(const std::string& path);

}  // namespace ferrule
#pragma GCC visibility pop
