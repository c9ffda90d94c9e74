#pragma once

#include <functional>

#include "ferrule/data.hpp"

namespace ferrule::data {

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

/// No epoch shuffles with this stream.
inline constexpr uint64_t kHoldOutStream = ~uint64_t{0};

/// Some of another data set's samples.
class Excerpt : public Dataset {
 public:
  explicit Excerpt(std::shared_ptr<const Dataset> data) : data_(std::move(data)) {}

  std::string name() const override { return data_->name(); }
  const Schema& schema() const override { return data_->schema(); }
  std::string describe(int64_t index) const override { return data_->describe(checked(index)); }
  std::optional<Origin> origin(int64_t index) const override {
    return data_->origin(checked(index));
  }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  /// A sample's index in the whole.
  virtual int64_t source(int64_t index) const = 0;
  int64_t checked(int64_t index) const;

  std::shared_ptr<const Dataset> data_;
};

/// An index that the data lacks is an InputError.
void check_index(const Dataset& data, int64_t index);

/// Checks the indices, and calls `visit(position, count)` for each stretch of consecutive ones,
/// which one read of a file can fetch.
void for_each_run(const Dataset& data, std::span<const int64_t> indices,
                  const std::function<void(size_t position, size_t count)>& visit);

}  // namespace ferrule::data
