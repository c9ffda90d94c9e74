#include "rehearsal/fine_tuning.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/refuse.hpp"
#include "inputs/glitches.hpp"
#include "rehearsal/class_statistics.hpp"

namespace ferrule::tinyfoa {
namespace {

AccuracyChange accuracies_on(const Dataset& data, const Model& original, const Model& tuned,
                             const std::function<void()>& on_read) {
  AccuracyChange correct;
  for (const Batch& batch :
       data::Batches(tuned.context(), data, {.size = Model::kInferenceRows, .shuffle = false})) {
    on_read();
    const auto labels = batch.labels.to_vector<int32_t>();
    const auto hits = [&](const Model& model) {
      const auto answers = argmax(model.logits(batch.samples), -1).to_vector<int32_t>();
      return std::inner_product(labels.begin(), labels.end(), answers.begin(), 0, std::plus(),
                                std::equal_to());
    };
    correct.before += hits(original);
    correct.after += hits(tuned);
  }
  const auto samples = static_cast<double>(data.size());
  return {correct.before / samples, correct.after / samples};
}

bool is_numbered(const std::string& name) {
  return name.find_first_not_of("-0123456789") == std::string::npos;
}

}  // namespace

Schema with_new_classes(Schema schema, const Dataset& data) {
  const std::vector<std::string>& names = data.schema().class_names;
  // Numbers may well stand for the model's classes, which would then be learned a second time.
  if (std::ranges::all_of(names, is_numbered) &&
      std::ranges::none_of(schema.class_names, is_numbered)) {
    refuse("{}: its classes are the numbers {}, but the network's have the names {}; name them",
           data.name(), quoted_list(names), quoted_list(schema.class_names));
  }
  std::set<std::string> known(schema.class_names.begin(), schema.class_names.end());
  for (const std::string& name : names) {
    if (known.insert(name).second) schema.class_names.push_back(name);
  }
  return schema;
}

void note_classes(const Network& original, const Dataset& data, const Quotas& quotas,
                  const NoteTaker& on_note) {
  if (!on_note) return;
  const std::vector<std::string>& names = data.schema().class_names;
  const std::vector added(names.begin() + original.schema().class_count(), names.end());
  if (!added.empty()) {
    on_note(fmt::format("{}: adding {} to the model's classes", data.name(), quoted_list(added)));
  }
  if (!quotas.absent.empty()) {
    on_note(fmt::format("{}: it has no samples of {}, so the model's statistics stand in for them",
                        data.name(), quoted_list(quotas.absent)));
  }
}

void check_known_classes(const Network& original, const Dataset& data, const Quotas& quotas,
                         const NoteTaker& on_note) {
  std::vector<int64_t> of_new_classes;
  if (std::ssize(quotas.counts) > original.schema().class_count()) {
    for_each_label(original.context(), data, [&](int64_t index, int32_t label) {
      if (label >= original.schema().class_count()) of_new_classes.push_back(index);
    });
  }
  if (std::ssize(of_new_classes) == data.size()) of_new_classes.clear();
  check_scale(original, Without(data, std::move(of_new_classes)), on_note);
}

void inherit_layer(const Model& original, const Model& model, int64_t index) {
  for (const auto& [name, parameter] : original.layer(index).named_parameters()) {
    const Parameter own = model.layer(index).parameter(name);
    const Tensor value = parameter.value().to(model.context());
    own.assign(name.starts_with("head") ? slice_write(own, value) : copy(value));
  }
  if (model.votes() && !original.votes()) {
    const BinaryLayer& layer = model.binary_layer(index);
    layer.set_head(layer.head() * layer.activation_scale());
    layer.activation_scale().assign(model.context().ones({}));
  }
}

FineTuning compare_models(const Model& original, const Model& tuned, const Dataset& data,
                          const TrainOptions& options, const std::function<void()>& on_read) {
  FineTuning result{.new_data = accuracies_on(data, original, tuned, on_read)};
  if (!original.statistics().defined()) return result;
  constexpr int64_t kDraws = 2000;
  const std::vector<float> sizes = original.statistics().sizes.value().to_vector();
  const int64_t each = std::clamp<int64_t>(kDraws / std::ssize(sizes), 1, 200);
  std::vector<int64_t> counts;
  counts.reserve(sizes.size());
  for (const float size : sizes) counts.push_back(size > 0 ? each : 0);
  const auto draws = draw_samples(original, counts, Draws::all, {options.seed, kComparisonStream},
                                  options.scratch, on_read);
  if (draws->size() > 0) result.earlier_data = accuracies_on(*draws, original, tuned, on_read);
  return result;
}

}  // namespace ferrule::tinyfoa
