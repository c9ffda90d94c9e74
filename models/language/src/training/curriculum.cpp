#include "training/curriculum.hpp"

#include <cmath>
#include <map>
#include <random>

#include "base/fingerprint.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"

namespace ferrule::language {
namespace {

constexpr size_t kMostHeldOut = 100;

/// std::shuffle differs between standard libraries.
Pass shuffled(Pass examples, uint64_t seed, uint64_t round) {
  std::seed_seq words{seed, seed >> 32, round, round >> 32};
  std::mt19937_64 generator(words);
  for (size_t count = examples.size(); count > 1; --count) {
    std::swap(examples[count - 1], examples[generator() % count]);
  }
  return examples;
}

/// A copy among the training examples would flatter the result. So would a later turn of the same
/// chat, which repeats it.
Pass without_twins(const Pass& examples) {
  std::map<uint64_t, int> copies;
  for (const Example* example : examples) ++copies[fingerprint_of(*example)];
  Pass single;
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = *examples[index];
    const Example* next = index + 1 < examples.size() ? examples[index + 1] : nullptr;
    const bool is_repeated = next != nullptr && next->line == example.line && !next->counted[1];
    if (!is_repeated && copies[fingerprint_of(example)] == 1) single.push_back(&example);
  }
  return single;
}

}  // namespace

uint64_t fingerprint_of(const Example& example) {
  Fingerprint fingerprint;
  fingerprint.add(std::as_bytes(std::span(example.tokens)));
  fingerprint.add(std::string(example.counted.begin(), example.counted.end()));
  return fingerprint.value();
}

Curriculum::Curriculum(std::vector<Example> examples, const FinetuneOptions& options)
    : examples_(std::move(examples)), seed_(options.seed) {
  if (options.batch < 1) refuse("the batch must have at least one example, not {}", options.batch);
  size_t wanted = std::min(examples_.size() / 10, kMostHeldOut);
  if (const std::optional<double> share = options.holdout) {
    if (!(*share >= 0 && *share < 1))
      refuse("the holdout must be from 0 to below 1, not {}", *share);
    wanted = static_cast<size_t>(std::ceil(*share * static_cast<double>(examples_.size())));
  }
  const Pass everything = map_to_vector(examples_, [](const Example& example) { return &example; });
  held_out_ = shuffled(without_twins(everything), seed_, 0);
  held_out_.resize(std::min({wanted, held_out_.size(), examples_.size() - 1}));
  std::ranges::sort(held_out_);
  std::ranges::set_difference(everything, held_out_, std::back_inserter(training_));
  batch_ = std::min<int64_t>(options.batch, std::ssize(training_));
}

Pass Curriculum::batch_of(int64_t step) {
  Pass examples;
  for (int64_t index = step * batch_; index < (step + 1) * batch_; ++index) {
    if (const int64_t epoch = index / std::ssize(training_); epoch != epoch_) {
      epoch_ = epoch;
      order_ = shuffled(training_, seed_, 1 + epoch);
    }
    examples.push_back(order_[index % std::ssize(training_)]);
  }
  return examples;
}

}  // namespace ferrule::language
