#include <algorithm>

#include "ferrule/data.hpp"
#include "log/features.hpp"

namespace ferrule::data {

int64_t Column::value_count() const {
  if (kind == Kind::category) return std::ssize(categories);
  if (kind == Kind::number) return fill ? 2 : 1;
  return kind == Kind::boolean ? 1 : 0;
}

Shape Schema::batch_shape(int64_t count) const {
  Shape shape{count};
  for (const int64_t extent : sample_shape) shape.push_back(extent);
  return shape;
}

int64_t Schema::reading_count() const {
  if (columns.empty()) return sample_shape.element_count();
  return std::ranges::count_if(columns, &Column::value_count) * (window ? window->length : 1);
}

int64_t Schema::value_count() const { return std::ssize(features_of(*this)); }

std::vector<bool> Schema::encoded_features() const {
  std::vector<bool> encoded;
  for (const Feature& feature : features_of(*this)) encoded.push_back(!feature.has_unit);
  encoded.resize(sample_shape.element_count());
  return encoded;
}

}  // namespace ferrule::data
