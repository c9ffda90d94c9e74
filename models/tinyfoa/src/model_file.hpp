#pragma once

#include "ferrule/io.hpp"
#include "model.hpp"

// Models and checkpoints are safetensors files. A checkpoint holds all that a model does.
namespace ferrule::tinyfoa {

inline constexpr std::string_view kModelFormat = "ferrule.tinyfoa";
inline constexpr std::string_view kCheckpointFormat = "ferrule.tinyfoa.checkpoint";

struct FileContents {
  std::vector<TensorFile::Entry> entries;
  Metadata metadata;

  /// `load` is called when the tensor's turn comes, so that only one need be in memory.
  void add(const std::string& name, const Shape& shape, DType dtype, std::function<Tensor()> load);
  void add(const std::vector<NamedParameter>& parameters);
  void write(const std::string& path) const;
};

FileContents contents_of(const Model& model, std::string_view format);

/// Reads one of the two formats, and names the file in every complaint.
class ModelFile {
 public:
  ModelFile(const Context& context, const std::string& file, std::string_view format);

  bool has(const std::string& key) const { return file_.metadata().contains(key); }
  const std::string& text(const std::string& key) const;
  int64_t integer(const std::string& key, int64_t min, int64_t max) const;
  double real(const std::string& key) const;
  /// A copy, read through a short-lived mapping so that the file's pages do not stay resident.
  Tensor tensor(const std::string& name, const Shape& shape, DType dtype) const;
  void load(const std::vector<NamedParameter>& parameters) const;

  std::shared_ptr<Model> read_model() const;
  const std::string& path() const { return file_.path(); }

 private:
  std::vector<int64_t> sizes(const std::string& key) const;
  std::vector<std::string> names(const std::string& prefix) const;
  std::vector<data::Column> columns() const;

  Context context_;
  TensorFile file_;
  bool is_checkpoint_;
  mutable std::optional<TensorFile> mapping_;
  mutable size_t resident_bytes_ = 0;
};

/// "fc" or "lc"
std::string architecture_name(Architecture architecture);

}  // namespace ferrule::tinyfoa
