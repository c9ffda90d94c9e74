#pragma once

#include <functional>

#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// An order of the numbers below `count` that is computed and not stored, so that shuffling takes
/// no memory. It is the same on every platform.
class Order {
 public:
  /// 0, 1, 2 and so on.
  explicit Order(int64_t count) : count_(count) {}
  /// Shuffled. Each stream of a seed gives another order.
  Order(int64_t count, uint64_t seed, uint64_t stream);

  int64_t size() const { return count_; }
  int64_t operator[](int64_t position) const;

 private:
  int64_t count_;
  int half_bits_ = 0;
  uint64_t key_ = 0;
};

inline int64_t batch_count(int64_t samples, int64_t batch) { return (samples + batch - 1) / batch; }
Shape batch_shape(int64_t count, const Shape& sample_shape);

/// An index that the data lacks is an InputError.
void check_index(const Dataset& data, int64_t index);

/// Checks the indices, and calls `visit(position, count)` for each stretch of consecutive ones,
/// which one read of a file can fetch.
void for_each_run(const Dataset& data, std::span<const int64_t> indices,
                  const std::function<void(size_t position, size_t count)>& visit);

void for_each_batch(const Context& context, const Dataset& data, const Order& order, int64_t batch,
                    const std::function<void(const Batch&)>& visit);

/// The same samples, with each label turned into the class of that name in `schema`. Data that has
/// no samples, another shape or a class that the schema lacks is an InputError.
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
