#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// The tensors and metadata of one file, in any format. Opening a file reads its header alone.
class TensorFile {
 public:
  struct Entry {
    std::string name;
    Shape shape;
    /// What the file holds: a Ferrule dtype's name, or one such as "i64" that Ferrule lacks.
    std::string stored_dtype;
    uint64_t stored_bytes = 0;
    /// What tensor() gives, or nothing if it cannot read this entry.
    std::optional<DType> dtype;
    /// Called by tensor(), if there is a dtype.
    std::function<Tensor()> load;
  };

  /// For the readers of each format. A repeated name is an error.
  TensorFile(std::string path, std::vector<Entry> entries, Metadata metadata);

  const std::string& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  /// In the file's order.
  const std::vector<Entry>& entries() const { return entries_; }
  bool contains(std::string_view name) const { return positions_.contains(name); }
  const Entry& entry(std::string_view name) const;

  /// A view of the mapped file, which may outlive this object. Its first write makes a private
  /// copy. A dtype that Ferrule lacks is converted now: f64 rounds to f32, bool becomes u8, and
  /// other integers become i32 if every value fits. Anything else is an error.
  Tensor tensor(std::string_view name) const;

 private:
  std::string path_;
  std::vector<Entry> entries_;
  Metadata metadata_;
  std::map<std::string, size_t, std::less<>> positions_;
};

/// Maps a safetensors file. A damaged one is an InputError that names the cause.
TensorFile read_safetensors(const Context& context, const std::string& path);

/// Replaces the file atomically: after any failure, an earlier file is still whole. Tensors may
/// have any layout and live in any memory, even a mapping of that same file.
///
/// The format lacks bits and block types, so each row of those is stored as U8 bytes, with the
/// metadata `NAME.dtype`, and `NAME.row_length` for bits. read_safetensors undoes this.
void write_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors,
                       const Metadata& metadata = {});

}  // namespace ferrule
