#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// The same samples, with each label turned into the class of that name in `schema`. Data that has
/// no samples, another shape, other columns or a class that the schema lacks is an InputError.
class Conformed : public Dataset {
 public:
  Conformed(const Dataset& data, Schema schema);

  std::string name() const override { return data_.name(); }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return data_.size(); }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  const Dataset& data_;
  Schema schema_;
  std::vector<int32_t> classes_;
};

}  // namespace ferrule::tinyfoa
