#include "training/loss.hpp"

#include <cmath>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/io.hpp"
#include "ferrule/tape.hpp"
#include "loading/load.hpp"

namespace ferrule::language {
namespace {

/// The logits of some of the vocabulary, or of all so far, for each row.
struct Piece {
  /// [rows, 1]: the logarithm of the sum of their exponentials.
  Tensor log_total;
  /// [rows, 1]: the label's, or 0 if it is not among them.
  Tensor of_label;
  /// [rows, hidden size]: the gradient of log_total, if that is wanted.
  Tensor slope;
};

Piece piece_of(const Decoder& decoder, const Tensor& normed, const Tensor& labels, int64_t first,
               int64_t end) {
  Tape tape;
  const Tensor logits = decoder.capped(decoder.output().some_outputs(normed, first, end));
  tape.stop();
  const Tape::Pause pause;
  const Tensor place = labels - first;
  const Tensor nearest = clamp(place, 0, static_cast<double>(logits.shape(1) - 1));
  const Tensor peak = amax(logits, {1}, true);
  const Tensor weights = exp(logits - peak);
  const Tensor total = sum(weights, {1}, true);
  return {log(total) + peak, where(eq(place, nearest), gather(logits, nearest, 1), 0),
          normed.requires_grad() ? tape.gradients(logits, weights)[normed] / total : Tensor()};
}

Piece joined(const Piece& a, const Piece& b) {
  Piece both{logsumexp(concat({a.log_total, b.log_total}, 1), {1}, true), a.of_label + b.of_label};
  if (a.slope.defined()) {
    both.slope =
        a.slope * exp(a.log_total - both.log_total) + b.slope * exp(b.log_total - both.log_total);
  }
  return both;
}

/// An online softmax, as in attention: each piece of the output matrix is used once for the logits
/// and once for the gradient, and then its logits are dropped.
Piece whole_vocabulary(const Decoder& decoder, const Tensor& normed, const Tensor& labels) {
  constexpr int64_t kLogitsPerPiece = 1 << 19;
  constexpr int64_t kSmallestPiece = 1024;
  const int64_t size =
      std::max(kLogitsPerPiece / normed.shape(0) / kSmallestPiece, int64_t{1}) * kSmallestPiece;
  Piece whole = piece_of(decoder, normed, labels, 0, size);
  for (int64_t first = size; first < decoder.output().weight().value().shape(0); first += size) {
    whole = joined(whole, piece_of(decoder, normed, labels, first, first + size));
  }
  return whole;
}

Tensor output_loss(const Model& model, const Tensor& normed, const Tensor& labels,
                   bool has_gradient) {
  const auto& decoder = model.network().as<Decoder>();
  const Projection& output = decoder.output();
  if (has_gradient && (output.lora().a.defined() || output.weight().value().requires_grad())) {
    refuse(
        "loss: it has no gradient for an output matrix that is trained or adapted; use "
        "cross_entropy on Model::logits");
  }
  Tensor total;
  Tensor slope;
  {
    const Tape::Pause pause;
    const Piece whole = whole_vocabulary(decoder, normed.detach().set_requires_grad(has_gradient),
                                         unsqueeze(labels, 1));
    total = sum(whole.log_total - whole.of_label);
    if (!has_gradient) return total;
    Tensor of_label = cast(index_select(output.weight(), labels), DType::f32);
    if (const double cap = loaded(model).description.logit_softcap; cap != 0) {
      of_label = of_label * (1 - whole.of_label * whole.of_label / (cap * cap));
    }
    slope = whole.slope - of_label;
  }
  return custom_gradient(
      {normed}, [total](const std::vector<Tensor>&) { return total; },
      [slope](const Tensor& upstream, const std::vector<Tensor>&, const Tensor&) {
        return std::vector{slope * upstream};
      });
}

Pass checked(const Model& model, const std::vector<Example>& examples) {
  const int64_t most = loaded(model).description.max_context_length;
  Pass pass = map_to_vector(examples, [&](const Example& example) {
    const auto is_unknown = [&](Token token) {
      return token < 0 || token >= model.vocabulary_size();
    };
    if (example.counted.size() != example.tokens.size() || fed_tokens(example) < 1 ||
        fed_tokens(example) > most || std::ranges::any_of(example.tokens, is_unknown)) {
      refuse(
          "example {} needs from 2 to {} tokens within the model's vocabulary of {}, and a flag "
          "for "
          "each",
          &example - examples.data() + 1, most + 1, model.vocabulary_size());
    }
    return &example;
  });
  if (counted_tokens(pass) == 0) refuse("the examples have no counted token");
  return pass;
}

}  // namespace

int64_t counted_tokens(const Pass& examples) {
  int64_t count = 0;
  for (const Example* example : examples) {
    count += std::count(example->counted.begin() + 1, example->counted.end(), true);
  }
  return count;
}

std::vector<Pass> in_passes(const Pass& examples, int64_t most_tokens) {
  std::vector<Pass> passes;
  int64_t room = 0;
  for (const Example* example : examples) {
    if (fed_tokens(*example) > room) {
      passes.emplace_back();
      room = most_tokens;
    }
    passes.back().push_back(example);
    room -= fed_tokens(*example);
  }
  return passes;
}

Tensor summed_loss(const Model& model, const Pass& pass, std::optional<int64_t> recomputed) {
  std::vector<Token> tokens;
  std::vector<int64_t> lengths;
  std::vector<int32_t> rows;
  std::vector<Token> labels;
  for (const Example* example : pass) {
    lengths.push_back(fed_tokens(*example));
    for (int64_t index = 0; index < lengths.back(); ++index) {
      if (example->counted[index + 1]) {
        rows.push_back(static_cast<int32_t>(tokens.size()));
        labels.push_back(example->tokens[index + 1]);
      }
      tokens.push_back(example->tokens[index]);
    }
  }
  const auto list = [](const Context& context, const std::vector<int32_t>& values) {
    return context.from_data({std::ssize(values)}, values);
  };
  const auto& decoder = model.network().as<Decoder>();
  if (rows.empty()) return decoder.contexts().output().zeros({});
  const Tensor hidden = decoder.run_whole(
      decoder.embed(list(decoder.contexts().embedding(), tokens)), lengths, recomputed.value_or(0));
  const Tensor normed = decoder.normalized(index_select(hidden, list(hidden.context(), rows)));
  return output_loss(model, normed, list(normed.context(), labels), recomputed.has_value());
}

Tensor loss(const Model& model, const std::vector<Example>& examples) {
  const Pass pass = checked(model, examples);
  const Tensor total = summed_loss(model, pass, std::ssize(loaded(model).description.layers));
  return (total / counted_tokens(pass)).to(model.context());
}

Evaluation evaluate(const Model& model, const Pass& examples, int64_t pass_tokens,
                    const std::function<void(int64_t)>& on_pass) {
  const Tape::Pause pause;
  double total = 0;
  int64_t done = 0;
  for (const Pass& pass : in_passes(examples, pass_tokens)) {
    if (on_pass) on_pass(done);
    total += summed_loss(model, pass, std::nullopt).item();
    done += std::ssize(pass);
  }
  check_mapped_files();
  const int64_t tokens = counted_tokens(examples);
  const double mean = total / static_cast<double>(tokens);
  return {mean, std::exp(mean), tokens};
}

Evaluation evaluate(const Model& model, const std::vector<Example>& examples,
                    const std::function<void(int64_t)>& on_progress) {
  return evaluate(model, checked(model, examples), kUsualPassTokens, on_progress);
}

}  // namespace ferrule::language
