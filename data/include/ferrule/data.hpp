#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

#pragma GCC visibility push(default)
// Data sets and batches, for any training loop.
namespace ferrule::data {

/// A column of a table, and how it becomes values of a sample.
struct Column {
  /// A boolean is one value, 0 or 1. A category is one value for each of `categories`: 1 for the
  /// row's own, and 0 for the others. A group, such as a subject, gives no value.
  enum class Kind { unused, label, number, boolean, category, group };

  /// Empty in a table without a header.
  std::string name;
  Kind kind = Kind::number;
  /// With letter case set aside, and sorted. The empty one stands for blank cells.
  std::vector<std::string> categories;
  /// What stands in for a blank among numbers. The column then has a second value: 1 for a blank.
  std::optional<float> fill;
  /// Numbers that a sensor log has for a missing reading, such as -999.
  std::vector<float> sentinels;

  /// How many values of a sample it gives for one row.
  int64_t value_count() const;
};

inline constexpr size_t kMaxSentinels = 6;
inline constexpr int64_t kMaxWindowRows = 65536;

/// How a sensor log is cut into samples: `length` rows in each, and a new one every `hop` rows.
struct Window {
  int64_t length = 0;
  int64_t hop = 0;
};

/// What samples and labels mean. A network keeps that of its training data.
struct Schema {
  /// [features] for a table's row, [height, width] for a grey image, and [channels, height, width]
  /// for a colour one.
  Shape sample_shape;
  /// A label is an index into these.
  std::vector<std::string> class_names;
  /// For a table with a header: a name for each value of a sample, which is its column's, or
  /// "COLUMN=CATEGORY". Then the column of labels.
  std::vector<std::string> feature_names;
  std::string label_name;
  /// Every column of the training table, in its order. Without them, all values are numbers.
  std::vector<Column> columns;
  /// 16 if some images have that depth. Samples are then f32, and still run from 0 to 255.
  int pixel_bits = 8;
  /// For a sensor log. A sample then holds the features of a window, named as "COLUMN:mean" is.
  std::optional<Window> window;

  int64_t class_count() const { return std::ssize(class_names); }
  /// [count, sample shape...]
  Shape batch_shape(int64_t count) const;
  /// How many readings sample_from() takes, and how many values the columns give for them.
  int64_t reading_count() const;
  int64_t value_count() const;
  /// For each value of a sample, whether it lacks its column's unit, as the 0 or 1 of a category
  /// does, or a correlation.
  std::vector<bool> encoded_features() const;
};

/// The values of the sample that a table would give for one row, or for the rows of one window. A
/// row has a reading for each column that gives values: a number or NaN for a blank, a boolean's 0
/// or 1, or a category's index.
std::vector<float> sample_from(const Schema& schema, std::span<const float> readings);

/// What ties a sample to others, so that a fair test must keep them on one side.
struct Origin {
  /// Such as its subject. Empty in all samples of a set, or in none.
  std::string group;
  int32_t label = 0;
  /// Where its window starts among the rows of its group.
  int64_t row = 0;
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
  /// Nothing, unless the samples are windows or have groups.
  virtual std::optional<Origin> origin(int64_t /*index*/) const { return std::nullopt; }

  const Shape& sample_shape() const { return schema().sample_shape; }
  int64_t class_count() const { return schema().class_count(); }
};

/// The most classes that a data set may have, so that a stray label cannot size a layer.
inline constexpr int32_t kMaxClasses = 65536;
/// The most values in a sample, since samples are held whole, a batch at a time.
inline constexpr int64_t kMaxSampleValues = int64_t{1} << 24;

/// Keeps row-major samples of a float or integer dtype as they are, with one label for each. The
/// classes are named by their numbers.
std::unique_ptr<Dataset> dataset_in_memory(std::string name, const Shape& sample_shape, DType dtype,
                                           std::vector<std::byte> samples,
                                           std::vector<int32_t> labels);

/// The first `count` samples, or all if there are fewer. The classes stay the same.
std::unique_ptr<Dataset> first_samples(std::unique_ptr<Dataset> data, int64_t count);
/// As many, but chosen by the seed.
std::unique_ptr<Dataset> random_samples(std::unique_ptr<Dataset> data, int64_t count,
                                        uint64_t seed);

struct HeldOut {
  std::unique_ptr<Dataset> training;
  std::unique_ptr<Dataset> test;
};
/// Sets a random share of the samples, and at least one, aside for testing. Of samples in groups,
/// it takes that share of the groups, whole, but no class's last. Of other windows, it takes each
/// class's last ones, and those that overlap them go to neither side.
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
  /// Is told what a reader chose, such as a table's labels and the columns that it left out.
  std::function<void(const std::string&)> on_note;
  /// A table's encoding, by a name that iconv knows, such as "windows-1251". Empty: UTF-8.
  std::string encoding;
  /// A table's columns that are features though they look like ids, clocks or free text.
  std::vector<std::string> kept_columns;
  /// Whether a blank among a table's numbers takes its column's mean, rather than being refused.
  bool fill_blanks = false;
  /// Cuts a table into windows of this many rows, each of one label and group. 0: the schema's
  /// window, or else none.
  int64_t window = 0;
  /// The rows from one window's start to the next one's. 0: the schema's, or else half a window.
  int64_t hop = 0;
  /// A table's column of subjects or recordings, which is never a feature. Empty: the schema's.
  std::string group_column;
};

/// Opens IDX files, CIFAR binary batches, .npy arrays, folders of images by class, or a CSV or TSV
/// table. Memory does not grow with the data: what cannot be read in place is decoded once into a
/// scratch file. Bad data is an InputError that names the file, the place and the cause.
std::unique_ptr<Dataset> open_dataset(const std::string& path, const DataOptions& options = {});

/// Whether the path is a pipe or a device, or "-" for standard input, which only follow() reads.
bool is_stream(const std::string& path);

/// Takes a data set of one sample, whose label is 0.
using SampleTaker = std::function<void(std::unique_ptr<Dataset>)>;
/// Reads a table for the options' schema to its end, once, and hands over each sample as soon as
/// its last row has arrived.
void follow(const std::string& path, const DataOptions& options, const SampleTaker& take);

/// Whether the path is a folder that holds a test set beside its training set.
bool has_test_split(const std::string& path);

struct BatchOptions {
  /// The last batch has what is left.
  int64_t size = 64;
  bool shuffle = true;
  /// Each pair of these gives another order, which is the same on every platform.
  uint64_t seed = 0;
  uint64_t epoch = 0;
};

/// One pass over a data set, which must outlive it. A batch is read when the loop reaches it, and
/// the order is computed and not stored, so memory does not grow with the data.
class Batches {
 public:
  Batches(Context context, const Dataset& data, const BatchOptions& options = {});
  Batches(Context context, const Dataset&& data, const BatchOptions& options = {}) = delete;

  int64_t size() const;
  /// Which samples a batch holds.
  std::vector<int64_t> indices(int64_t position) const;
  Batch operator[](int64_t position) const { return data_->read(context_, indices(position)); }

  struct Iterator {
    const Batches* batches;
    int64_t position;

    Batch operator*() const { return (*batches)[position]; }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

 private:
  Context context_;
  const Dataset* data_;
  BatchOptions options_;
};

/// Samples that are appended once to a scratch file, and then read in any order: for what is too
/// slow to compute again and too large to hold.
class Spool : public Dataset {
 public:
  /// An empty folder means $TMPDIR, or else /var/tmp.
  Spool(std::string name, Schema schema, DType dtype, const std::string& scratch_folder = {});
  ~Spool() override;

  /// Takes the bytes of as many samples as there are labels.
  void append(std::span<const std::byte> samples, std::span<const int32_t> labels);

  std::string name() const override { return name_; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return size_; }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  struct File;
  size_t record_bytes() const { return sample_bytes_ + sizeof(int32_t); }

  std::string name_;
  Schema schema_;
  DType dtype_;
  size_t sample_bytes_;
  std::unique_ptr<File> file_;
  int64_t size_ = 0;
};

}  // namespace ferrule::data
#pragma GCC visibility pop
