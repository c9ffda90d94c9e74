#pragma once

#include <numeric>
#include <random>

#include "data/idx_bytes.hpp"
#include "ferrule/tinyfoa.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace ferrule::tinyfoa::fixtures {

inline constexpr std::array kArchitectures{Architecture::fully_connected,
                                           Architecture::locally_connected};
inline constexpr std::array kSchedules{Schedule::slice, Schedule::freeze};

inline std::string name_of(Architecture architecture) {
  return architecture == Architecture::fully_connected ? "fc" : "lc";
}
inline std::string name_of(Schedule schedule) {
  return schedule == Schedule::slice ? "slice" : "freeze";
}

template <class Values>
std::vector<std::byte> bytes_of(const Values& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

inline std::unique_ptr<Dataset> stripes(uint32_t count, uint32_t seed = 1,
                                        const Shape& shape = {4, 4}) {
  const test::Stripes data(count, seed);
  return dataset_in_memory("stripes", shape, DType::u8, bytes_of(data.images),
                           {data.labels.begin(), data.labels.end()});
}

inline std::unique_ptr<Dataset> floats(const Shape& shape, const std::vector<float>& values,
                                       const std::vector<int32_t>& labels) {
  return dataset_in_memory("floats", shape, DType::f32, bytes_of(values), labels);
}

struct Clusters {
  int32_t classes = 3;
  Shape shape{4};
  /// Centres have a deviation of 1 around this.
  float offset = 0;
  float noise = 0.3;

  /// Of `each` samples for every class, which take turns.
  std::vector<float> values(int each, uint32_t seed) const {
    std::mt19937 random(99);
    std::normal_distribution<float> normal;
    std::vector<float> centres(classes * shape.element_count());
    for (float& centre : centres) centre = offset + normal(random);
    random.seed(seed);
    std::vector<float> all;
    for (int copy = 0; copy < each; ++copy) {
      for (const float centre : centres) all.push_back(centre + noise * normal(random));
    }
    return all;
  }

  std::unique_ptr<Dataset> labelled(const std::vector<float>& values) const {
    std::vector<int32_t> labels(values.size() / shape.element_count());
    for (int32_t index = 0; index < std::ssize(labels); ++index) labels[index] = index % classes;
    return floats(shape, values, labels);
  }
};

inline std::unique_ptr<Dataset> clusters(const Clusters& kind, int each, uint32_t seed = 1) {
  return kind.labelled(kind.values(each, seed));
}

/// The same samples and label numbers, under other class names.
class Renamed : public Dataset {
 public:
  Renamed(const Dataset& data, std::vector<std::string> classes)
      : data_(data),
        schema_{.sample_shape = data.sample_shape(), .class_names = std::move(classes)} {}

  std::string name() const override { return "renamed"; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return data_.size(); }
  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    return data_.read(context, indices);
  }

 private:
  const Dataset& data_;
  Schema schema_;
};

inline Tensor samples_of(const Context& context, const Dataset& data) {
  std::vector<int64_t> indices(data.size());
  std::iota(indices.begin(), indices.end(), 0);
  return data.read(context, indices).samples;
}

inline TrainOptions small_network(Architecture architecture = Architecture::fully_connected) {
  return {.architecture = architecture,
          .layers = 2,
          .width = 70,
          .channels = {3, 5},
          .epochs = 3,
          .slices = 2,
          .learning_rate = 1e-2,
          .batch = 10};
}

inline std::string raw_bytes(const Tensor& tensor) {
  std::string bytes(tensor.byte_size(), 0);
  tensor.read_bytes(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

using Snapshot = std::map<std::string, std::string>;

inline Snapshot snapshot(const Network& network) {
  Snapshot all;
  for (const auto& [name, parameter] : network.named_parameters()) all[name] = raw_bytes(parameter);
  return all;
}

/// The names of the parameters that differ in any bit.
inline std::string differences(const Network& network, const Snapshot& wanted) {
  Snapshot got = snapshot(network);
  std::string names = got.size() == wanted.size() ? "" : "(their number) ";
  for (const auto& [name, bytes] : wanted) names += got[name] == bytes ? "" : name + " ";
  return names;
}

inline boost::test_tools::assertion_result is_close(const Tensor& got, const Tensor& wanted,
                                                    double tolerance = 1e-5) {
  const std::vector<float> values = wanted.to_vector();
  return test::has_values(got, {values.begin(), values.end()}, tolerance);
}

}  // namespace ferrule::tinyfoa::fixtures
