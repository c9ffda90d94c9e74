#include <algorithm>
#include <cmath>
#include <utility>

#include "base/refuse.hpp"
#include "batches.hpp"
#include "ferrule/data.hpp"
#include "log/hold_out.hpp"

namespace ferrule::data {
namespace {

class MemoryDataset : public Dataset {
 public:
  MemoryDataset(std::string name, const Shape& sample_shape, DType dtype,
                std::vector<std::byte> samples, std::vector<int32_t> labels)
      : name_(std::move(name)),
        schema_{.sample_shape = sample_shape},
        dtype_(dtype),
        samples_(std::move(samples)),
        labels_(std::move(labels)) {
    if (!is_float(dtype) && !is_integer(dtype)) {
      refuse("{}: samples must be floats or integers, not {}", name_, dtype);
    }
    const Shape whole = schema_.batch_shape(std::ssize(labels_));
    if (samples_.size() != byte_size(whole, dtype)) {
      refuse("{}: {} labels need {}{}, which is {} bytes, but there are {}", name_, labels_.size(),
             dtype, whole, byte_size(whole, dtype), samples_.size());
    }
    for (const int32_t label : labels_) {
      if (label < 0 || label >= kMaxClasses) {
        refuse("{}: the label {} is outside 0 to {}", name_, label, kMaxClasses - 1);
      }
      while (schema_.class_count() <= label) {
        schema_.class_names.push_back(std::to_string(schema_.class_count()));
      }
    }
  }

  std::string name() const override { return name_; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return std::ssize(labels_); }

  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    const size_t sample_bytes = byte_size(sample_shape(), dtype_);
    std::vector<std::byte> samples;
    std::vector<int32_t> labels;
    samples.reserve(indices.size() * sample_bytes);
    labels.reserve(indices.size());
    for (const int64_t index : indices) {
      check_index(*this, index);
      const std::byte* sample = samples_.data() + index * sample_bytes;
      samples.insert(samples.end(), sample, sample + sample_bytes);
      labels.push_back(labels_[index]);
    }
    const int64_t count = std::ssize(indices);
    return {context.from_data(schema().batch_shape(count), dtype_, samples),
            context.from_data<int32_t>({count}, labels)};
  }

 private:
  std::string name_;
  Schema schema_;
  DType dtype_;
  std::vector<std::byte> samples_;
  std::vector<int32_t> labels_;
};

// The samples at `count` positions of an order, from `first` on.
class Subset : public Excerpt {
 public:
  Subset(std::shared_ptr<const Dataset> data, const Order& order, int64_t first, int64_t count)
      : Excerpt(std::move(data)), order_(order), first_(first), count_(count) {}

  int64_t size() const override { return count_; }

 private:
  int64_t source(int64_t index) const override { return order_[first_ + index]; }

  Order order_;
  int64_t first_;
  int64_t count_;
};

}  // namespace

std::unique_ptr<Dataset> dataset_in_memory(std::string name, const Shape& sample_shape, DType dtype,
                                           std::vector<std::byte> samples,
                                           std::vector<int32_t> labels) {
  return std::make_unique<MemoryDataset>(std::move(name), sample_shape, dtype, std::move(samples),
                                         std::move(labels));
}

std::unique_ptr<Dataset> first_samples(std::unique_ptr<Dataset> data, int64_t count) {
  if (data == nullptr) refuse("first_samples: the data set is null");
  if (count < 1) refuse("first_samples: the count must be at least 1, not {}", count);
  const int64_t size = data->size();
  return std::make_unique<Subset>(std::move(data), Order(size), 0, std::min(count, size));
}

std::unique_ptr<Dataset> random_samples(std::unique_ptr<Dataset> data, int64_t count,
                                        uint64_t seed) {
  if (data == nullptr) refuse("random_samples: the data set is null");
  if (count < 1) refuse("random_samples: the count must be at least 1, not {}", count);
  const int64_t size = data->size();
  return std::make_unique<Subset>(std::move(data), Order(size, seed, kHoldOutStream), 0,
                                  std::min(count, size));
}

HeldOut hold_out(std::unique_ptr<Dataset> data, double share, uint64_t seed) {
  if (data == nullptr) refuse("hold_out: the data set is null");
  if (std::isnan(share) || share <= 0 || share >= 1) {
    refuse("the share to hold out must be between 0 and 1, not {}", share);
  }
  const int64_t size = data->size();
  if (size < 2) {
    refuse("{}: holding out a test set needs 2 samples or more, but it has {}", data->name(), size);
  }
  const int64_t held =
      std::clamp<int64_t>(std::llround(share * static_cast<double>(size)), 1, size - 1);
  const std::shared_ptr<const Dataset> whole = std::move(data);
  if (whole->origin(0)) return hold_out_by_origin(whole, share, seed);
  const Order order(size, seed, kHoldOutStream);
  return {std::make_unique<Subset>(whole, order, held, size - held),
          std::make_unique<Subset>(whole, order, 0, held)};
}

}  // namespace ferrule::data
