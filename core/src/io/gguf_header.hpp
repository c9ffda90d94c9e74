#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/io.hpp"
#include "storage/mapped_file.hpp"

// A file is a signature, a version, two counts, the metadata, a list of tensors, padding, and then
// the tensors' bytes. Every view of text here lies in the mapped file.
namespace ferrule::detail::gguf {

constexpr std::string_view kSignature = "GGUF";

/// Numbered as in the file.
enum class Type : uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, text, array, u64, i64, f64 };

std::string_view name_of(Type type);
/// Of a text, the size of the length that precedes it.
size_t item_bytes(Type type);

template <class Number>
Number load(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

/// One key's value. Its length has been checked, but it is decoded only on request.
struct Value {
  /// Of its file, for errors.
  std::string_view path;
  std::string_view key;
  /// Of an array, the type of its items.
  Type type = Type::u8;
  bool is_array = false;
  uint64_t count = 1;
  std::string_view bytes;

  // A value of another kind is an error that starts with `path`.
  int64_t integer() const;
  double real() const;
  bool boolean() const;
  std::string_view text() const;
  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;
  std::vector<std::string_view> texts() const;

  /// For people to read. An array shows its length and its first items.
  std::string summary() const;
};

/// One file, which may be a part of a split model.
struct Header {
  std::shared_ptr<MappedFile> file;
  std::vector<Value> values;
  std::map<std::string_view, size_t> positions;
  std::vector<TensorFile::Entry> entries;

  /// Null for a missing key.
  const Value* find(std::string_view key) const;
  const Value& at(std::string_view key) const;
};

Header read_header(const Context& context, const std::string& path);

/// How ggml stores a tensor's elements.
struct TensorType {
  uint32_t number;
  /// In lower case if Ferrule reads it, and otherwise as ggml spells it.
  std::string_view name;
  int64_t block_elements;
  int64_t block_bytes;
  std::optional<DType> dtype;
};

/// Null for a number that is newer than this reader.
const TensorType* find_tensor_type(uint32_t number);

}  // namespace ferrule::detail::gguf
