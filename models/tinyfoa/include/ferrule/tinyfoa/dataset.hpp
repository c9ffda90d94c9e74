#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule::tinyfoa {

/// What samples and labels mean. A network keeps that of its training data.
struct Schema {
  /// [features] for a table's row, [height, width] for a grey image, and [channels, height, width]
  /// for a colour one.
  Shape sample_shape;
  /// A label is an index into these.
  std::vector<std::string> class_names;
  /// For a table with a header: the columns of a sample, in order, and the column of labels.
  std::vector<std::string> feature_names;
  std::string label_name;

  int64_t class_count() const { return std::ssize(class_names); }
};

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
  virtual const Schema& schema() const = 0;
  virtual int64_t size() const = 0;
  /// The samples at these indices, in this order.
  virtual Batch read(const Context& context, std::span<const int64_t> indices) const = 0;

  /// Where a sample came from, for people: by default "NAME[index]".
  virtual std::string describe(int64_t index) const {
    return name() + "[" + std::to_string(index) + "]";
  }

  const Shape& sample_shape() const { return schema().sample_shape; }
  int64_t class_count() const { return schema().class_count(); }
};

/// The most classes that a data set may have, so that a stray label cannot size a layer.
inline constexpr int32_t kMaxClasses = 65536;

/// Keeps row-major samples of a float or integer dtype as they are, with one label for each. The
/// classes are named by their numbers.
std::unique_ptr<Dataset> dataset_in_memory(std::string name, const Shape& sample_shape, DType dtype,
                                           std::vector<std::byte> samples,
                                           std::vector<int32_t> labels);

/// The first `count` samples, or all if there are fewer. The classes stay the same.
std::unique_ptr<Dataset> first_samples(std::unique_ptr<Dataset> data, int64_t count);

struct HeldOut {
  std::unique_ptr<Dataset> training;
  std::unique_ptr<Dataset> test;
};
/// Sets a random share of the samples, and at least one, aside for testing.
HeldOut hold_out(std::unique_ptr<Dataset> data, double share, uint64_t seed);

enum class Split { train, test };

struct DataOptions {
  /// Which set to read from a folder that holds both.
  Split split = Split::train;
  /// A table's column of labels, by its name or its number from 1.
  std::string label_column;
  /// A table's columns to leave out, by their names or their numbers from 1.
  std::vector<std::string> ignored_columns;
  /// A table's decimal mark, '.' or ',', for when its numbers leave that open.
  std::optional<char> decimal_mark;
  /// The file of labels for an IDX or .npy file, if it is not beside that under a usual name.
  std::string labels_file;
  /// That of the network, or of the training set, that the data is for. A table's columns are then
  /// found by name, and images are brought to its shape.
  std::optional<Schema> schema;
  /// False to read samples for prediction, which needs a schema. Labels are then not looked for,
  /// every label is 0, and the path may also be one image.
  bool labelled = true;
  /// The folder for scratch files. Empty: $TMPDIR, or else /var/tmp.
  std::string scratch;
  /// Is told of each guess that a reader makes, such as a table's column of labels.
  std::function<void(const std::string&)> on_note;
};

/// Opens IDX files, CIFAR binary batches, .npy arrays, folders of images by class, or a CSV or TSV
/// table. Memory does not grow with the data: what cannot be read in place is decoded once into a
/// scratch file. Bad data is an InputError that names the file, the place and the cause.
std::unique_ptr<Dataset> open_dataset(const std::string& path, const DataOptions& options = {});

/// Whether the path is a folder that holds a test set beside its training set.
bool has_test_split(const std::string& path);

}  // namespace ferrule::tinyfoa
