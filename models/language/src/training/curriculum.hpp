#pragma once

#include "training/loss.hpp"

namespace ferrule::language {

/// Which examples are held out, and which each step takes. All follows from the seed.
class Curriculum {
 public:
  Curriculum(std::vector<Example> examples, const FinetuneOptions& options);
  Curriculum(const Curriculum&) = delete;
  Curriculum& operator=(const Curriculum&) = delete;

  const std::vector<Example>& all() const { return examples_; }
  const Pass& training() const { return training_; }
  const Pass& held_out() const { return held_out_; }
  int64_t batch() const { return batch_; }
  /// For a step that counts from 0. Each epoch has an order of its own, and the next follows on.
  Pass batch_of(int64_t step);

 private:
  std::vector<Example> examples_;
  uint64_t seed_;
  Pass training_;
  Pass held_out_;
  int64_t batch_ = 0;
  int64_t epoch_ = -1;
  Pass order_;
};

/// Of its tokens, and of which are counted.
uint64_t fingerprint_of(const Example& example);

}  // namespace ferrule::language
