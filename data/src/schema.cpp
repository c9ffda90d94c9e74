#include "ferrule/data.hpp"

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

std::vector<bool> Schema::encoded_features() const {
  std::vector<bool> encoded;
  for (const Column& column : columns) {
    for (int64_t index = 0; index < column.value_count(); ++index) {
      encoded.push_back(column.kind != Column::Kind::number || index > 0);
    }
  }
  encoded.resize(sample_shape.element_count());
  return encoded;
}

}  // namespace ferrule::data
