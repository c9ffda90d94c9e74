#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule::tinyfoa {

struct Batch {
  /// [count, sample shape...], in the dtype that the data is stored in.
  Tensor samples;
  /// i32 [count]
  Tensor labels;
};

/// Labelled samples of one shape. Implement it to train on data from any source.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// For messages, such as a file's path.
  virtual std::string name() const = 0;
  virtual Shape sample_shape() const = 0;
  virtual int64_t size() const = 0;
  /// Labels run from 0 to one less than this.
  virtual int64_t class_count() const = 0;
  /// The samples at these indices, in this order.
  virtual Batch read(const Context& context, std::span<const int64_t> indices) const = 0;
};

/// The most classes that a data set in memory may have, so that a stray label cannot size a layer.
inline constexpr int32_t kMaxClasses = 65536;

/// Keeps row-major samples of a float or integer dtype as they are, with one label for each.
std::unique_ptr<Dataset> dataset_in_memory(std::string name, const Shape& sample_shape, DType dtype,
                                           std::vector<std::byte> samples,
                                           std::vector<int32_t> labels);

/// The first `count` samples, or all if there are fewer. The class count stays the same.
std::unique_ptr<Dataset> first_samples(std::unique_ptr<Dataset> data, int64_t count);

enum class Split { train, test };

/// Reads IDX files, plain or gzipped. `path` is a folder, in which `split` chooses train-* or
/// t10k-*, or an images file with its labels beside it. A bad file is an InputError that names it.
std::unique_ptr<Dataset> read_idx(const std::string& path, Split split);

}  // namespace ferrule::tinyfoa
