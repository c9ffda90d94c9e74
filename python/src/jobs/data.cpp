#include "ferrule/data.hpp"

#include "base/refuse.hpp"
#include "binding/parts.hpp"
#include "jobs/notes.hpp"

FERRULE_CHOICE(ferrule::data::Split, "train", "test");

namespace ferrule::python {
namespace {

using data::Dataset;
using SharedDataset = std::shared_ptr<Dataset>;
using Pair = std::pair<Tensor, Tensor>;

/// Lends a data set that Python also holds to the functions that take one over.
class Lent : public Dataset {
 public:
  explicit Lent(SharedDataset whole) : whole_(std::move(whole)) {}

  std::string name() const override { return whole_->name(); }
  const data::Schema& schema() const override { return whole_->schema(); }
  int64_t size() const override { return whole_->size(); }
  data::Batch read(const Context& context, std::span<const int64_t> indices) const override {
    return whole_->read(context, indices);
  }
  std::string describe(int64_t index) const override { return whole_->describe(index); }
  std::optional<data::Origin> origin(int64_t index) const override { return whole_->origin(index); }

 private:
  SharedDataset whole_;
};

/// Samples that a Python function gives.
class Supplied : public Dataset {
 public:
  using Read =
      std::function<std::pair<Tensor, std::vector<int32_t>>(std::vector<int64_t>, Context)>;

  Supplied(std::string name, data::Schema schema, int64_t size, Read read)
      : name_(std::move(name)), schema_(std::move(schema)), size_(size), read_(std::move(read)) {}

  std::string name() const override { return name_; }
  const data::Schema& schema() const override { return schema_; }
  int64_t size() const override { return size_; }
  data::Batch read(const Context& context, std::span<const int64_t> indices) const override {
    const auto [samples, labels] = read_({indices.begin(), indices.end()}, context);
    const Shape expected = schema_.batch_shape(std::ssize(indices));
    if (samples.shape() != expected || labels.size() != indices.size()) {
      refuse("{}: a batch must be {}, but is {} with {} labels", name_, expected, samples,
             labels.size());
    }
    for (size_t row = 0; row < labels.size(); ++row) {
      if (labels[row] >= 0 && labels[row] < class_count()) continue;
      refuse("{}: its label is {}, but there are {} classes", describe(indices[row]), labels[row],
             class_count());
    }
    return {samples, context.from_data({std::ssize(labels)}, labels)};
  }

 private:
  std::string name_;
  data::Schema schema_;
  int64_t size_;
  Read read_;
};

void bind_sources(nb::module_& module) {
  using O = data::DataOptions;
  define_with(
      module, "open_dataset",
      +[](const Path& path, O options) -> SharedDataset {
        options.on_note = log_note;
        return data::open_dataset(existing(path), options);
      },
      "Opens IDX, CIFAR or .npy files, folders of images by class, or a CSV or TSV table. "
      "Give a test set the `schema` of its training set or of its network.",
      std::tuple("path"_a), key("split", &O::split), key("schema", &O::schema),
      key("labelled", &O::labelled), path_key("labels_file", &O::labels_file),
      key("label_column", &O::label_column), key("ignored_columns", &O::ignored_columns),
      key("kept_columns", &O::kept_columns), key("group_column", &O::group_column),
      key("decimal_mark", &O::decimal_mark), key("encoding", &O::encoding),
      key("fill_blanks", &O::fill_blanks), key("window", &O::window), key("hop", &O::hop),
      path_key("scratch", &O::scratch));
  module.def(
      "dataset_from",
      [](Supplied::Read read, int64_t size, const Shape& sample_shape,
         const std::vector<std::string>& class_names, std::string name) -> SharedDataset {
        if (size < 0 || std::ssize(class_names) > data::kMaxClasses) {
          refuse("{}: it cannot have {} samples of {} classes; the limit is {} classes", name, size,
                 class_names.size(), data::kMaxClasses);
        }
        return std::make_shared<Supplied>(std::move(name), data::Schema{sample_shape, class_names},
                                          size, std::move(read));
      },
      "read"_a, "size"_a, "sample_shape"_a, "class_names"_a, "name"_a = "the data",
      "A data set whose batches are read(indices, context): a tensor, and a list of labels.");

  define(
      module, "hold_out",
      [](SharedDataset whole, double share, uint64_t seed) {
        data::HeldOut sets = data::hold_out(std::make_unique<Lent>(std::move(whole)), share, seed);
        return std::pair<SharedDataset, SharedDataset>(std::move(sets.training),
                                                       std::move(sets.test));
      },
      "A training set and a test set, which has this share. Groups stay whole.", "data"_a,
      "share"_a, "seed"_a = 0);
  define(
      module, "first_samples",
      [](SharedDataset whole, int64_t count) -> SharedDataset {
        return data::first_samples(std::make_unique<Lent>(std::move(whole)), count);
      },
      "The first `count` samples, or all if there are fewer.", "data"_a, "count"_a);
  define(
      module, "random_samples",
      [](SharedDataset whole, int64_t count, uint64_t seed) -> SharedDataset {
        return data::random_samples(std::make_unique<Lent>(std::move(whole)), count, seed);
      },
      "As many, but chosen by the seed.", "data"_a, "count"_a, "seed"_a = 0);
}

struct Epochs {
  data::Batches current() const { return {context, *source, options}; }

  SharedDataset source;
  Context context;
  data::BatchOptions options;
};

void bind_batches(nb::module_& module) {
  nb::class_<Epochs> type(
      module, "Batches",
      "Pairs of samples and labels. Each loop over it is the next epoch, in another order.");
  const data::BatchOptions defaults;
  type.def(
          "__init__",
          [](Epochs* self, SharedDataset source, int64_t size, bool shuffle, uint64_t seed,
             uint64_t epoch, const std::optional<Context>& context) {
            Epochs epochs{std::move(source), chosen(context), {size, shuffle, seed, epoch}};
            epochs.current();  // It refuses a bad size.
            new (self) Epochs(std::move(epochs));
          },
          "data"_a, "size"_a = defaults.size, nb::kw_only(), "shuffle"_a = defaults.shuffle,
          "seed"_a = defaults.seed, "epoch"_a = defaults.epoch, "context"_a = nb::none(),
          "The seed and the epoch decide the order.")
      .def("__len__", [](const Epochs& self) { return self.current().size(); })
      .def("__iter__", [](Epochs& self) {
        const nb::object pass = nb::cast(Epochs(self));
        ++self.options.epoch;
        return nb::steal<nb::typed<nb::iterator, Pair>>(PySeqIter_New(pass.ptr()));
      });
  define(
      type, "__getitem__",
      [](const Epochs& self, int64_t position) {
        const data::Batches batches = self.current();
        if (position < 0 || position >= batches.size()) throw nb::index_error("no such batch");
        const data::Batch batch = batches[position];
        return Pair(batch.samples, batch.labels);
      },
      "Reads one batch of the coming epoch.", "position"_a);
}

}  // namespace

void bind_data(nb::module_ module) {
  nb::class_<data::Schema> schema(module, "Schema", "What samples and labels mean.");
  schema.def_ro("sample_shape", &data::Schema::sample_shape)
      .def_ro("class_names", &data::Schema::class_names)
      .def_ro("feature_names", &data::Schema::feature_names)
      .def_ro("label_name", &data::Schema::label_name);
  show_fields(schema, {"sample_shape", "class_names", "feature_names", "label_name"});

  nb::class_<Dataset> type(module, "Dataset", "Labelled samples of one shape.");
  type.def_prop_ro("name", &Dataset::name)
      .def_prop_ro("schema", &Dataset::schema, nb::rv_policy::copy)
      .def("__len__", &Dataset::size)
      .def("__repr__", [](const Dataset& self) {
        return fmt::format("<Dataset {}: {} samples of {}, in {} classes>", in_quotes(self.name()),
                           self.size(), self.sample_shape(), self.class_count());
      });
  define(
      type, "read",
      [](const Dataset& self, const std::vector<int64_t>& indices,
         const std::optional<Context>& context) {
        for (const int64_t index : indices) {
          if (index < 0 || index >= self.size()) throw nb::index_error("no such sample");
        }
        const data::Batch batch = self.read(chosen(context), indices);
        return Pair(batch.samples, batch.labels);
      },
      "The samples at these indices, in their stored dtype, and their i32 labels.", "indices"_a,
      "context"_a = nb::none());
  bind_sources(module);
  bind_batches(module);
}

}  // namespace ferrule::python
