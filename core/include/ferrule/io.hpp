#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/parameter.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

namespace nn {
class Layer;
}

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
    /// What the file holds: a Ferrule dtype's name, or one such as "f64" that Ferrule lacks.
    std::string stored_dtype;
    uint64_t stored_bytes = 0;
    /// What tensor() gives, or nothing if it cannot read this entry.
    std::optional<DType> dtype;
    /// Called by tensor(), if there is a dtype.
    std::function<Tensor()> load;
    /// Called by stored_tensor() in its place, if it is set.
    std::function<Tensor()> load_stored;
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
  /// copy. Some dtypes are converted now: f64 rounds to f32, bool becomes u8, and integers other
  /// than i8 and u8 become i32 if every value fits. One that Ferrule cannot convert is an error.
  Tensor tensor(std::string_view name) const;
  /// The same, but i64 and bool stay as they are.
  Tensor stored_tensor(std::string_view name) const;

 private:
  std::string path_;
  std::vector<Entry> entries_;
  Metadata metadata_;
  std::map<std::string, size_t, std::less<>> positions_;
};

/// Opens a safetensors, GGUF or .npy file, whatever its name. The tensor of "x.npy" is named "x".
TensorFile open_tensor_file(const Context& context, const std::string& path);

/// The safetensors of a Hugging Face folder: its one file, or the shards that its index names.
std::vector<TensorFile> open_weight_folder(const Context& context, const std::string& folder);

/// Maps a safetensors file. A damaged one is an InputError that names the cause.
TensorFile read_safetensors(const Context& context, const std::string& path);

/// Replaces the file atomically: after any failure, an earlier file is still whole. Tensors may
/// have any layout and live in any memory, even a mapping of that same file.
///
/// The format lacks bits and block types, so each row of those is stored as U8 bytes, with the
/// metadata `NAME.dtype`, and `NAME.row_length` for bits. read_safetensors undoes this.
void write_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors,
                       const Metadata& metadata = {});
/// The same for a file's tensors and metadata. Each entry is loaded in its turn and dropped, so the
/// file may be larger than memory.
void write_safetensors(const std::string& path, const TensorFile& contents);

/// Maps a NumPy array. Dtypes are converted as by TensorFile::tensor.
Tensor read_npy(const Context& context, const std::string& path);
/// Replaces the file atomically. NumPy lacks bf16, bits and the block types.
void write_npy(const std::string& path, const Tensor& tensor);

// Weights. A pattern matches a whole name: `*` stands for any text, and `#` for a number.

/// Such as {"blk.#.attn_q.*", "layers.#.query.*"}. Wildcards keep their text, in order.
struct Rename {
  std::string from;
  std::string to;
};

struct LoadOptions {
  /// From a file's names to the parameters'. Each rule sees the result of those before it.
  std::vector<Rename> renames;
  /// Skips the tensors whose names in the file match, and lets matching parameters be missing.
  std::vector<std::string> ignore;
  /// Makes anything missing, unused or mismatched an error.
  bool strict = true;
  /// Gives a float parameter a narrow or quantized tensor as it is. Otherwise, the parameter keeps
  /// its dtype, and the tensor is converted when it is first read.
  bool keep_stored_dtypes = false;
};

/// What load_weights left alone.
struct LoadReport {
  /// Parameters that no tensor is named for.
  std::vector<std::string> missing;
  /// Tensors that no parameter is named for, by their names in the file.
  std::vector<std::string> unused;
  /// Parameters whose tensor has the wrong shape, or a dtype that they cannot take.
  std::vector<std::string> mismatched;

  bool complete() const { return missing.empty() && unused.empty() && mismatched.empty(); }
};

/// Gives each parameter the tensor of its name, still mapped, and drops its old value unread. A
/// tied parameter needs one of its names. After an error, no parameter has changed.
LoadReport load_weights(const nn::Layer& network, const std::string& path,
                        const LoadOptions& options = {});
/// From the shards of one checkpoint.
LoadReport load_weights(const nn::Layer& network, const std::vector<TensorFile>& files,
                        const LoadOptions& options = {});
/// Into any parameters, such as an optimizer's state.
LoadReport load_weights(const std::vector<NamedParameter>& parameters, const std::string& path,
                        const LoadOptions& options = {});
LoadReport load_weights(const std::vector<NamedParameter>& parameters,
                        const std::vector<TensorFile>& files, const LoadOptions& options = {});

/// Writes parameters and buffers with write_safetensors. A tied one goes under its first name.
void save_weights(const nn::Layer& network, const std::string& path, const Metadata& metadata = {});
void save_weights(const std::vector<NamedParameter>& parameters, const std::string& path,
                  const Metadata& metadata = {});

/// Throws an InputError that names a file which is still mapped, and has been rewritten in place or
/// cut short. Call it after computing with mapped weights, before trusting the result.
void check_mapped_files();
/// For a handler of SIGBUS, which reading a file that was cut short raises: the path of the file
/// that is mapped at an address, or null.
const char* mapped_file_at(const void* address) noexcept;

}  // namespace ferrule
#pragma GCC visibility pop
