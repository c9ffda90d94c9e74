// Small programs, run through the core as a user's are. The reference runs what the backend lacks.
#include <fmt/core.h>

#include <cmath>

#include "ferrule/ops.hpp"
#include "ferrule/optim.hpp"
#include "samples/precision.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// As a share of a result's largest magnitude. An f16 in a cache may round the other way.
constexpr double kModelTolerance = 2e-3;
/// Products whose factors may be rounded, on the way to a result. Their errors mostly cancel.
constexpr double kRoundedProducts = 12;

/// One run of a program. Its data depend on the seed alone, and its results are read at the end.
class Program {
 public:
  Program(const Lab& lab, Context context)
      : context_(std::move(context)), generator_(lab.reference, DType::f32, "model", lab.seed) {}

  const Context& context() const { return context_; }
  Tensor random(const Shape& shape, Range range) {
    return context_.from_data(shape, generator_.random(shape, {}, range).to_vector());
  }
  /// Scaled so that a layer keeps the size of its inputs.
  Tensor weight(const Shape& shape) {
    const double limit =
        std::sqrt(3 * static_cast<double>(shape[0]) / static_cast<double>(shape.element_count()));
    return random(shape, {-limit, limit});
  }
  Tensor indices(int64_t count, int64_t extent) {
    std::vector<int32_t> values(count);
    for (int32_t& value : values) value = static_cast<int32_t>(generator_.below(extent));
    return context_.from_data({count}, values);
  }
  void keep(std::string name, Tensor result) {
    results_.emplace_back(std::move(name), std::move(result));
  }
  const std::vector<std::pair<std::string, Tensor>>& results() const { return results_; }

 private:
  Context context_;
  Generator generator_;
  std::vector<std::pair<std::string, Tensor>> results_;
};

/// Two layers of a Llama with grouped heads, the second with a sliding window.
class TinyLlama {
 public:
  static constexpr int64_t kVocabulary = 97;

  TinyLlama(Program& program, DType cache)
      : context_(program.context()),
        embedding_(program.weight({kVocabulary, kWidth})),
        frequencies_(program.random({kHeadSize / 2}, {0, 1})) {
    for (const int64_t window : {0, 5}) {
      const Shape history{1, kKeyHeads, kPositions, kHeadSize};
      blocks_.push_back({program.random({kWidth}, {0.5, 1.5}), program.weight({kWidth, kWidth}),
                         program.weight({2 * kKeyHeads * kHeadSize, kWidth}),
                         program.weight({kWidth, kWidth}), program.weight({2 * kHidden, kWidth}),
                         program.weight({kWidth, kHidden}), context_.zeros(history, cache),
                         context_.zeros(history, cache), window});
    }
  }

  Tensor logits(const Tensor& tokens) {
    std::vector<int32_t> positions(tokens.shape(0));
    for (int32_t& position : positions) position = seen_++;
    const Tensor where = context_.from_data(tokens.shape(), positions);
    Tensor x = index_select(embedding_, tokens);
    for (const Block& block : blocks_) {
      x = x + attend(block, rms_norm(x, block.norm), where);
      const std::vector<Tensor> halves = split(linear(rms_norm(x), block.up), kHidden, 1);
      x = x + linear(silu(halves[0]) * halves[1], block.down);
    }
    return linear(rms_norm(x), embedding_);
  }

 private:
  static constexpr int64_t kWidth = 64;
  static constexpr int64_t kHidden = 96;
  static constexpr int64_t kHeadSize = 16;
  static constexpr int64_t kKeyHeads = 2;
  static constexpr int64_t kPositions = 32;

  struct Block {
    Tensor norm, query, key_value, output, up, down, keys, values;
    int64_t window;
  };

  Tensor attend(const Block& block, const Tensor& x, const Tensor& positions) const {
    const int64_t count = x.shape(0);
    const auto heads = [&](const Tensor& weight) {
      return linear(x, weight).reshape({1, count, -1, kHeadSize}).permute({0, 2, 1, 3});
    };
    const auto appended = [&](const Tensor& cache, const Tensor& fresh) {
      slice_write_in_place(cache, fresh.cast(cache.dtype()), {0, 0, seen_ - count, 0});
      return cache.slice(2, 0, seen_);
    };
    const std::vector<Tensor> both = split(heads(block.key_value), kKeyHeads, 1);
    const Tensor queries = rope(heads(block.query), positions, frequencies_);
    const Tensor keys = appended(block.keys, rope(both[0], positions, frequencies_));
    const Tensor values = appended(block.values, both[1]);
    const Tensor mixed = attention(queries, keys, values, {.causal = true, .window = block.window});
    return linear(mixed.permute({0, 2, 1, 3}).reshape({count, kWidth}), block.output);
  }

  Context context_;
  Tensor embedding_;
  Tensor frequencies_;
  std::vector<Block> blocks_;
  int32_t seen_ = 0;
};

using Forward = std::function<Tensor(const std::vector<Parameter>& weights, const Tensor& x)>;

/// The networks are smooth, since at a kink rounding could send a gradient either way.
template <class Optimizer, class Options>
void train(Program& program, const Shape& batch, const std::vector<Shape>& shapes,
           const Options& options, const Forward& forward) {
  std::vector<Parameter> weights;
  weights.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    weights.emplace_back(shape.rank() > 1 ? program.weight(shape) : program.random(shape, {-1, 1}));
  }
  Optimizer optimizer(weights, options);
  for (int step = 1; step <= 5; ++step) {
    const Tensor x = program.random(batch, {-1, 1});
    const Tensor labels = program.indices(batch[0], shapes.back()[0]);
    const Tape tape;
    const Tensor logits = forward(weights, x);
    const Tensor loss = cross_entropy(logits, labels) + mean(logits * logits) * 0.1;
    optimizer.step(tape.gradients(loss));
    program.keep(fmt::format("the loss of step {}", step), loss.detach());
  }
  for (size_t index = 0; index < weights.size(); ++index) {
    program.keep(fmt::format("trained weight {}", index), weights[index]);
  }
}

Verdict compare_with_reference(Lab& lab, const std::function<void(Program&)>& body) {
  lab.trace.leave_backend();
  Program want(lab, lab.reference);
  body(want);

  const std::string& name = lab.registry->chain.front();
  std::vector<std::string> chain{name};
  const std::string reference = lab.reference.backends().front().library;
  if (lab.instance.backend().info().library != reference) chain.push_back(reference);
  lab.trace.enter_backend("while a model ran");
  Program got(lab, Context::from_registry(*lab.registry, {.chain = chain, .threads = 1}));
  body(got);

  uint64_t calls = 0;
  for (const OpStatistics& op : got.context().op_statistics()) {
    if (op.backend == name) calls += op.calls;
  }
  if (calls == 0) return declined("the backend has none of the model's ops");
  lab.kernel_calls += calls;
  const double tolerance =
      kModelTolerance +
      kRoundedProducts * factor_roundoff(FERRULE_OP_LINEAR, lab.instance.precision());
  for (size_t index = 0; index < want.results().size(); ++index) {
    const auto& [what, right] = want.results()[index];
    double largest = 0;
    for (const double value : values_of(right)) largest = std::max(largest, std::abs(value));
    const Expectation expected{right, Values(right.element_count(), tolerance * largest)};
    if (const auto difference = first_mismatch(got.results()[index].second, expected)) {
      return failure("end-to-end", fmt::format("{}, {}: {}", what, to_string(right), *difference));
    }
  }
  return {};
}

}  // namespace

Verdict try_language_model(Lab& lab, DType cache) {
  return compare_with_reference(lab, [=](Program& program) {
    TinyLlama model(program, cache);
    int pass = 0;
    for (const int64_t tokens : {9, 1, 1, 1, 1, 4, 1, 1}) {
      program.keep(fmt::format("the logits of pass {}", ++pass),
                   model.logits(program.indices(tokens, TinyLlama::kVocabulary)));
    }
  });
}

Verdict try_dense_training(Lab& lab) {
  return compare_with_reference(lab, [](Program& program) {
    // With so large an eps, a gradient's rounding cannot decide the sign of a step.
    train<optim::Adam>(program, {12, 20}, {{33, 20}, {33}, {33, 33}, {7, 33}},
                       optim::AdamOptions{.learning_rate = 0.02, .eps = 1e-3},
                       [](const std::vector<Parameter>& weights, const Tensor& x) {
                         const Tensor hidden = gelu(linear(x, weights[0], weights[1]));
                         return linear(hidden + tanh(linear(layer_norm(hidden), weights[2])),
                                       weights[3]);
                       });
  });
}

Verdict try_convolutional_training(Lab& lab) {
  return compare_with_reference(lab, [](Program& program) {
    train<optim::Sgd>(program, {6, 2, 8, 8}, {{5, 2, 3, 3}, {5}, {8, 5, 3, 3}, {4, 32}},
                      optim::SgdOptions{.learning_rate = 0.1, .momentum = 0.9},
                      [](const std::vector<Parameter>& weights, const Tensor& x) {
                        const Tensor first =
                            silu(conv2d(x, weights[0], weights[1], {.padding = 1}));
                        const Tensor second = tanh(conv2d(avg_pool2d(first, 2), weights[2]));
                        return linear(flatten(second, 1), weights[3]);
                      });
  });
}

}  // namespace ferrule::conformance::runner
