#pragma once

#include "ferrule/data.hpp"

namespace ferrule::data {

/// One value of a sample.
struct Feature {
  std::string name;
  /// Whether it is in its column's unit, as a reading or a mean is.
  bool has_unit = false;
};

/// What the schema's columns give for each row, or for each window.
std::vector<Feature> features_of(const Schema& schema);

/// What sample_from() does, for many samples of one schema, which must outlive it.
class Encoder {
 public:
  explicit Encoder(const Schema& schema);
  ~Encoder();

  /// The readings must be valid. The result lasts until the next call.
  std::span<const float> operator()(std::span<const float> readings);

 private:
  struct Workspace;

  const Schema& schema_;
  std::unique_ptr<Workspace> workspace_;
  std::vector<float> sample_;
};

}  // namespace ferrule::data
