#pragma once

#include "data/scratch_file.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// Samples that are appended once to a scratch file, and then read in any order. Its memory does
/// not grow with their number.
class Spool : public Dataset {
 public:
  Spool(std::string name, Schema schema, DType dtype, const std::string& scratch_folder);

  /// Takes the bytes of as many samples as there are labels.
  void append(std::span<const std::byte> samples, std::span<const int32_t> labels);
  /// For a reader that learns the classes as it goes: each stored label l now means `meaning[l]`.
  void set_classes(std::vector<std::string> names, std::vector<int32_t> meaning);

  std::string name() const override { return name_; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return size_; }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  size_t record_bytes() const { return sample_bytes_ + sizeof(int32_t); }

  std::string name_;
  Schema schema_;
  DType dtype_;
  size_t sample_bytes_;
  ScratchFile file_;
  int64_t size_ = 0;
  std::vector<int32_t> meaning_;
};

}  // namespace ferrule::tinyfoa
