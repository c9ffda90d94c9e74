#include "tinyfoa/training_data.hpp"

#include <set>

#include "standard_streams.hpp"
#include "text.hpp"
#include "tinyfoa/data_flags.hpp"

namespace ferrule::cli {
namespace {

constexpr double kUsualHoldout = 0.2;

void describe(const data::HeldOut& sets) {
  const data::Schema& schema = sets.training->schema();
  if (schema.window) {
    tell("windows: {} rows each, with a hop of {}\n", schema.window->length, schema.window->hop);
  }
  tell("data: {} training and {} test samples of shape {}, in {} classes{}\n",
       sets.training->size(), sets.test ? sets.test->size() : 0, to_string(schema.sample_shape),
       schema.class_count(),
       schema.label_name.empty() ? "" : " from column " + in_quotes(schema.label_name));
}

data::HeldOut held_out(std::unique_ptr<data::Dataset> data, double share, uint64_t seed,
                       std::string_view reason) {
  const int64_t samples = data->size();
  data::HeldOut sets = data::hold_out(std::move(data), share, seed);
  if (const auto first = sets.test->origin(0); first && !first->group.empty()) {
    std::set<std::string> groups;
    for (int64_t index = 0; index < sets.test->size(); ++index) {
      groups.insert(sets.test->origin(index)->group);
    }
    tell("note: {}holding out {} for testing, chosen by seed {}: {}\n", reason,
         counted(groups.size(), "group"), seed, quoted_list({groups.begin(), groups.end()}));
  } else if (first) {
    tell(
        "note: {}holding out the last {:g}% of each class's windows for testing, and leaving out "
        "{} that overlap them; --group would test on unseen subjects\n",
        reason, 100 * share, samples - sets.training->size() - sets.test->size());
  } else {
    tell("note: {}holding out {:g}% of the samples for testing, chosen by seed {}\n", reason,
         100 * share, seed);
  }
  return sets;
}

/// The first `count` samples, or a seeded choice if those come class by class, as image files do.
std::unique_ptr<data::Dataset> limited(const Context& context, std::unique_ptr<data::Dataset> data,
                                       int64_t count, uint64_t seed) {
  if (count >= data->size()) return data;
  if (data->origin(0)) {
    tell("note: the samples come recording by recording, so --limit chooses {} by seed {}\n", count,
         seed);
    return data::random_samples(std::move(data), count, seed);
  }
  if (!context.holds_values()) return data::first_samples(std::move(data), count);
  std::set<int32_t> classes;
  int64_t runs = 0;
  int32_t previous = -1;
  for (int64_t index = 0; index < count && runs <= data->class_count(); ++index) {
    const int32_t label = data->read(context, std::span(&index, 1)).labels.to_vector<int32_t>()[0];
    classes.insert(label);
    runs += label == previous ? 0 : 1;
    previous = label;
  }
  // A few mixed samples may each have a class of their own.
  const bool sorted = runs == std::ssize(classes) && 2 * runs <= count;
  if (!sorted) return data::first_samples(std::move(data), count);
  tell("note: the samples come class by class, so --limit chooses {} by seed {}\n", count, seed);
  return data::random_samples(std::move(data), count, seed);
}

}  // namespace

void TrainingData::declare(Options& options) {
  options
      .path("--data", data_,
            "A CSV or TSV table, a .npy array, IDX or CIFAR files, or folders of images by class")
      .required = true;
  options.path("--test", test_, "The test set").default_text =
      "the test split in the data's folder, or else a holdout";
  options.share("--holdout", holdout_, "Test on this share of the data; 0 for no test")
      .default_text = fmt::format("{} without a test set", kUsualHoldout);
  options.integer("--limit", limit_,
                  "Learn from the first N samples, or a random N of sorted data");
  declare_labels(options, reading_);
  options.path("--test-labels-file", test_labels_, "The file of labels for --test");
  declare_features(options, reading_);
  declare_reading(options, reading_);
}

void TrainingData::check() const {
  if (holdout_ && !test_.empty()) {
    refuse("--holdout and --test each choose the test set; give only one");
  }
  if (!test_labels_.empty() && test_.empty()) refuse("--test-labels-file needs --test");
}

data::HeldOut TrainingData::open(const Context& context,
                                 const tinyfoa::TrainOptions& settings) const {
  data::DataOptions reading = reading_;
  if (settings.from) reading.schema = settings.from->schema();
  if (settings.resume && !reading.schema)
    reading.schema = tinyfoa::schema_to_resume(context, settings.checkpoint);
  data::HeldOut sets{.training = open_with_notes(data_, reading)};

  if (!holdout_ && (!test_.empty() || data::has_test_split(data_))) {
    sets.test = open_test(reading.schema.value_or(sets.training->schema()));
  } else if (const double share = holdout_.value_or(kUsualHoldout); share > 0) {
    sets = held_out(std::move(sets.training), share, settings.seed,
                    holdout_ ? "" : "there is no test set, so ");
  }
  if (limit_ > 0) sets.training = limited(context, std::move(sets.training), limit_, settings.seed);
  describe(sets);
  return sets;
}

std::unique_ptr<data::Dataset> TrainingData::open_test(const data::Schema& schema) const {
  data::DataOptions reading = reading_;
  reading.schema = schema;
  reading.labels_file = test_labels_;
  // Named columns are found by their names, wherever the test table has them.
  if (!schema.label_name.empty()) reading.label_column.clear();
  if (std::ranges::count(schema.columns, data::Column::Kind::group, &data::Column::kind) > 0) {
    reading.group_column.clear();
  }
  if (!schema.feature_names.empty()) reading.ignored_columns.clear();
  return open_for_testing(test_.empty() ? data_ : test_, reading);
}

}  // namespace ferrule::cli
