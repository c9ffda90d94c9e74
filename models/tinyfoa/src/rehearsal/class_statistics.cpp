#include "rehearsal/class_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fingerprint.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kMostSamplesPerClass = 512;
/// With fewer, a direction would point at one sample.
constexpr int64_t kSamplesPerDirection = 8;
constexpr int kPasses = 3;
constexpr double kLeastVariance = 1e-6;

/// A seeded choice of each class's samples.
std::vector<std::vector<int64_t>> choose_samples(const Context& context, const Dataset& inputs,
                                                 int64_t rows) {
  // Many classes share a number of indices, so that those take little memory.
  constexpr int64_t kUsualIndices = 32768;
  const int64_t each = std::clamp(kUsualIndices / inputs.class_count(), 4 * kSamplesPerDirection,
                                  kMostSamplesPerClass);
  std::vector<std::vector<int64_t>> chosen(inputs.class_count());
  int64_t open = inputs.class_count();
  const data::Batches batches(context, inputs, {.size = rows});
  for (int64_t position = 0; position < batches.size() && open > 0; ++position) {
    const std::vector<int64_t> indices = batches.indices(position);
    const auto labels = inputs.read(context, indices).labels.to_vector<int32_t>();
    for (size_t row = 0; row < labels.size(); ++row) {
      std::vector<int64_t>& own = chosen[labels[row]];
      if (std::ssize(own) == each) continue;
      own.push_back(indices[row]);
      if (std::ssize(own) == each) --open;
    }
  }
  return chosen;
}

/// One class's samples, which are read anew for each pass.
struct ClassSamples {
  const Context& context;
  const Dataset& inputs;
  std::span<const int64_t> indices;
  size_t rows;

  void for_each_chunk(const std::function<void(const Tensor&)>& visit) const {
    for (size_t first = 0; first < indices.size(); first += rows) {
      const auto some = indices.subspan(first, std::min(rows, indices.size() - first));
      visit(inputs.read(context, some).samples);
    }
  }

  /// The mean of what `total` sums over a chunk.
  Tensor average(const std::function<Tensor(const Tensor&)>& total) const {
    Tensor all;
    for_each_chunk([&](const Tensor& x) { all = all.defined() ? all + total(x) : total(x); });
    return all / static_cast<double>(indices.size());
  }

  /// One for each different sample.
  std::set<uint64_t> fingerprints() const {
    std::set<uint64_t> all;
    for_each_chunk([&](const Tensor& x) {
      const std::vector<float> values = x.to_vector();
      for (int64_t row = 0; row < x.shape(0); ++row) {
        Fingerprint fingerprint;
        fingerprint.add(std::as_bytes(std::span(values).subspan(row * x.shape(1), x.shape(1))));
        all.insert(fingerprint.value());
      }
    });
    return all;
  }
};

/// Rows L for which L^T L is near the covariance and never above it. Each pass is Nystrom's
/// approximation from the last one's rows, so that the covariance itself is never held.
Tensor main_directions(const ClassSamples& samples, const Tensor& mean, int64_t count) {
  Tensor rows = samples.context.random({count, mean.shape(1)}, Distribution::normal(0, 1), Seed{});
  for (int pass = 0; pass < kPasses; ++pass) {
    const Tensor probes = rows / sqrt(sum(rows * rows, {1}, true) + kLeastVariance);
    rows = samples.average([&](const Tensor& x) {
      const Tensor centred = x - mean;
      return matmul(linear(probes, centred), centred);
    });
    for (int64_t index = 0; index < count; ++index) {
      const Tensor probe = slice(probes, 0, index, index + 1);
      Tensor row = slice(rows, 0, index, index + 1);
      const Tensor whole = linear(probe, row);
      if (index > 0) {
        const Tensor earlier = slice(rows, 0, 0, index);
        row = row - matmul(linear(probe, earlier), earlier);
      }
      // What the earlier rows leave of a probe may be no more than rounding errors.
      const Tensor left = relu(linear(probe, row)) + abs(whole) * 1e-4 + kLeastVariance;
      slice_write_in_place(rows, row / sqrt(left), {index});
    }
  }
  return rows;
}

/// Writes a class's rows [2 + directions, inputs], which start as zeros. At most `real` of the
/// samples count as evidence.
void describe_class(const ClassSamples& samples, int64_t real, const Tensor& rows) {
  const Context& context = samples.context;
  int64_t count = real;
  // No file holds the samples, so nobody can draw the same noise and remove it.
  Seed secret;
  if (context.holds_values()) {
    const std::set<uint64_t> fingerprints = samples.fingerprints();
    count = std::min(count, std::ssize(fingerprints));
    for (const uint64_t fingerprint : fingerprints) secret.value ^= fingerprint;
  }
  const double error = 1 / std::sqrt(static_cast<double>(count));
  const Tensor mean = samples.average([](const Tensor& x) { return sum(x, {0}, true); });
  const Tensor noise = context.random(mean.shape(), Distribution::normal(0, error), secret);
  if (count < kFewestDescribedSamples) {
    // Only a region is kept, by the spread of all the data. Rehearsal finds the class within it.
    slice_write_in_place(rows, concat({mean + noise, context.full(mean.shape(), error)}));
    return;
  }

  const Tensor variance = samples.average([&](const Tensor& x) {
    const Tensor centred = x - mean;
    return sum(centred * centred, {0}, true);
  });
  Tensor remaining = variance;
  if (const int64_t rank = std::min(rows.shape(0) - 2, count / kSamplesPerDirection)) {
    const Tensor directions = main_directions(samples, mean, rank);
    remaining = relu(variance - sum(directions * directions, {0}, true));
    slice_write_in_place(rows, directions, {2});
  }
  // Exact means of the large classes, taken from the mean of all samples, would leave that of a
  // small one. So each gets noise as large as its standard error.
  slice_write_in_place(rows, concat({mean + sqrt(variance) * noise, sqrt(remaining)}));
}

Tensor rows_of_class(const Tensor& values, int64_t label) {
  return squeeze(slice(values, 0, label, label + 1), 0);
}

}  // namespace

int64_t chunk_rows(const Schema& schema) {
  constexpr int64_t kValues = 32768;
  return std::clamp<int64_t>(kValues / schema.sample_shape.element_count(), 1,
                             Model::kInferenceRows);
}

void for_each_label(const Context& context, const Dataset& data,
                    const std::function<void(int64_t, int32_t)>& visit,
                    const std::function<void()>& on_read) {
  int64_t index = 0;
  for (const Batch& batch :
       data::Batches(context, data, {.size = chunk_rows(data.schema()), .shuffle = false})) {
    if (on_read) on_read();
    for (const int32_t label : batch.labels.to_vector<int32_t>()) visit(index++, label);
  }
}

std::vector<int64_t> count_classes(const Context& context, const Dataset& data,
                                   const std::function<void()>& on_read) {
  if (!context.holds_values()) return {};
  std::vector<int64_t> counts(data.class_count());
  for_each_label(context, data, [&](int64_t, int32_t label) { ++counts.at(label); }, on_read);
  return counts;
}

ClassStatistics describe_classes(const Model& model, const Dataset& inputs,
                                 const std::vector<int64_t>& counts,
                                 const ClassStatistics& earlier) {
  const Context& context = model.context();
  const int64_t classes = model.schema().class_count();
  const auto rows = static_cast<size_t>(chunk_rows(model.schema()));
  const Tensor values = context.zeros(model.statistics_shape());
  std::vector<float> sizes;
  if (context.holds_values()) {
    if (earlier.defined()) sizes = earlier.sizes.value().to_vector();
    sizes.resize(classes);
    const auto chosen = choose_samples(context, inputs, chunk_rows(model.schema()));
    for (int64_t label = 0; label < classes; ++label) {
      const Tensor own = rows_of_class(values, label);
      if (sizes[label] > 0 && counts[label] < kFewestDescribedSamples) {
        // More classes may leave room for fewer directions.
        const Tensor kept = slice(rows_of_class(earlier.values, label), 0, 0, own.shape(0));
        slice_write_in_place(own, kept.to(context));
      } else if (counts[label] > 0) {
        sizes[label] = std::max(sizes[label], static_cast<float>(counts[label]));
        describe_class({context, inputs, chosen[label], rows}, std::llround(sizes[label]), own);
      }
    }
  } else {
    sizes.resize(classes);
    const std::vector<int64_t> two_chunks(2 * rows);
    describe_class({context, inputs, two_chunks, rows}, kMostSamplesPerClass,
                   rows_of_class(values, 0));
  }
  return {Parameter::buffer(context.from_data({classes}, sizes)), Parameter::buffer(values)};
}

Tensor draw_from_class(const Model& model, int64_t label, Seed seed) {
  const Tensor rows = rows_of_class(model.statistics().values, label);
  const int64_t count = chunk_rows(model.schema());
  const int64_t inputs = rows.shape(1);
  const int64_t rank = rows.shape(0) - 2;
  const Tensor noise =
      rows.context().random({count, inputs + rank}, Distribution::normal(0, 1), seed);
  Tensor x = slice(noise, 1, 0, inputs) * slice(rows, 0, 1, 2) + slice(rows, 0, 0, 1);
  if (rank > 0) x = x + matmul(slice(noise, 1, inputs, inputs + rank), slice(rows, 0, 2, 2 + rank));
  x = unstandardize(model.input(), x);
  if (model.input_range().defined()) {
    x = maximum(x, slice(model.input_range(), 1, 0, 1));
    x = minimum(x, slice(model.input_range(), 1, 1, 2));
  }
  return reshape(x, model.schema().batch_shape(count));
}

}  // namespace ferrule::tinyfoa
