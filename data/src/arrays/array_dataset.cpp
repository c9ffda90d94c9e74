
#include <cmath>
#include <cstring>
#include <limits>

#include "base/refuse.hpp"
#include "batches.hpp"
#include "formats.hpp"

namespace ferrule::data {
namespace {

struct Layout {
  Shape sample_shape;
  // More than 1 where the file has a pixel's channels side by side.
  int64_t interleaved = 1;
};

bool is_channel_count(int64_t extent) { return extent == 1 || extent == 3 || extent == 4; }

Layout own_layout(const Shape& stored) {
  if (stored.rank() != 3) return {stored};
  const bool first = is_channel_count(stored[0]) && stored[0] < stored[2];
  if (first || !is_channel_count(stored[2])) {
    return {stored[0] == 1 ? Shape{stored[1], stored[2]} : stored};
  }
  if (stored[2] == 1) return {{stored[0], stored[1]}};
  return {{stored[2], stored[0], stored[1]}, stored[2]};
}

Layout choose_layout(const Shape& stored, const std::optional<Schema>& schema) {
  const Layout own = own_layout(stored);
  if (!schema || own.sample_shape == schema->sample_shape) return own;
  const Shape& wanted = schema->sample_shape;
  const bool flat = stored.rank() == 1 || wanted.rank() == 1;
  const bool fits = stored == wanted || (flat && stored.element_count() == wanted.element_count());
  return fits ? Layout{wanted} : own;
}

void check_finite(const StoredArray& samples) {
  if (!samples.type->name.starts_with('f')) return;
  const int64_t per_sample = samples.row_shape().element_count();
  samples.scan([&](int64_t index, std::span<const double> values) {
    for (const double value : values) {
      if (std::isnan(value) || std::abs(value) > std::numeric_limits<float>::max()) {
        refuse(
            "{}: in sample {}, element {} is {}, which is not a finite f32; replace it or drop the "
            "sample",
            samples.path, index / per_sample, index % per_sample, value);
      }
      ++index;
    }
  });
}

void separate_channels(std::span<std::byte> sample, size_t channels, size_t element_bytes) {
  const std::vector<std::byte> interleaved(sample.begin(), sample.end());
  const size_t pixels = sample.size() / element_bytes / channels;
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      std::memcpy(&sample[(channel * pixels + pixel) * element_bytes],
                  &interleaved[(pixel * channels + channel) * element_bytes], element_bytes);
    }
  }
}

class ArrayDataset : public Dataset {
 public:
  ArrayDataset(StoredArray samples, std::optional<Labels> labels,
               const std::optional<Schema>& schema)
      : samples_(std::move(samples)),
        labels_(std::move(labels)),
        layout_(choose_layout(samples_.row_shape(), schema)),
        schema_{.sample_shape = layout_.sample_shape,
                .class_names = labels_ ? labels_->class_names : schema.value().class_names} {}

  std::string name() const override { return samples_.path; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return samples_.rows(); }

  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    const DType dtype = samples_.type->dtype;
    const size_t sample_bytes = byte_size(sample_shape(), dtype);
    std::vector<std::byte> samples(indices.size() * sample_bytes);
    std::vector<int32_t> labels(indices.size());
    const auto part = [&](size_t position, size_t count) {
      return std::span(samples).subspan(position * sample_bytes, count * sample_bytes);
    };
    for_each_run(*this, indices, [&](size_t position, size_t count) {
      samples_.read_rows(indices[position], part(position, count));
    });
    for (size_t position = 0; position < indices.size(); ++position) {
      if (layout_.interleaved > 1) {
        separate_channels(part(position, 1), layout_.interleaved, block_bytes(dtype));
      }
      if (labels_) labels[position] = labels_->class_of(indices[position]);
    }
    const int64_t count = std::ssize(indices);
    return {context.from_data(schema().batch_shape(count), dtype, samples),
            context.from_data<int32_t>({count}, labels)};
  }

 private:
  StoredArray samples_;
  std::optional<Labels> labels_;
  Layout layout_;
  Schema schema_;
};

bool is_one_sample(const Shape& shape, const std::optional<Schema>& schema) {
  if (shape.empty() || (shape.rank() > 1 && shape[0] == 1)) return false;
  return shape.rank() == 1 ||
         choose_layout(shape, schema).sample_shape == schema.value().sample_shape;
}

}  // namespace

std::unique_ptr<Dataset> array_dataset(StoredArray samples, std::optional<Labels> labels,
                                       const std::optional<Schema>& schema) {
  if (!labels && is_one_sample(samples.shape, schema)) {
    samples.shape = Schema{samples.shape}.batch_shape(1);
  }
  if (samples.shape.rank() < 2) {
    refuse("{}: samples need two dimensions or more, but its shape is {}", samples.path,
           samples.shape);
  }
  if (samples.shape.element_count() == 0) {
    refuse("{}: it holds no data; its shape is {}", samples.path, samples.shape);
  }
  samples.check_row_size();
  check_finite(samples);
  if (labels && labels->count != samples.rows()) {
    refuse("{} has {} samples, but {} has {} labels", samples.path, samples.rows(), labels->path,
           labels->count);
  }
  return std::make_unique<ArrayDataset>(std::move(samples), std::move(labels), schema);
}

}  // namespace ferrule::data
