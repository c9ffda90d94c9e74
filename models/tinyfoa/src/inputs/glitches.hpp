#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// The samples, in order, in which a value is cut off from the rest of its column by a wide gap,
/// such as a sensor's 65535. Far values that are many, or that mark a class, are no glitches.
std::vector<int64_t> find_glitches(const Context& context, const Dataset& data,
                                   const NoteTaker& on_note);

/// A data set without some of its samples, which are given in order.
class Without : public Dataset {
 public:
  Without(const Dataset& data, std::vector<int64_t> left_out);

  std::string name() const override { return data_.name(); }
  const Schema& schema() const override { return data_.schema(); }
  int64_t size() const override { return data_.size() - std::ssize(kept_before_); }
  std::string describe(int64_t index) const override { return data_.describe(source(index)); }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  int64_t source(int64_t index) const;

  const Dataset& data_;
  /// For each sample that is left out, the number of those before it that are not.
  std::vector<int64_t> kept_before_;
};

}  // namespace ferrule::tinyfoa
