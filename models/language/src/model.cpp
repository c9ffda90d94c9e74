#include <algorithm>

#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/language_model.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/tape.hpp"
#include "loading/load.hpp"

namespace ferrule::language {

struct Model::State {
  Context context;
  std::string path;
  LoadedModel model;
  int64_t position = 0;

  Decoder& decoder() const { return model.network.as<Decoder>(); }

  void check_tokens(const Tensor& tokens) const {
    if (tokens.dtype() != DType::i32 || tokens.rank() != 1) {
      refuse("tokens must be i32 [count], but are {}", tokens);
    }
    if (!tokens.context().holds_values()) return;
    const int64_t size = model.description.vocabulary_size;
    for (const int32_t token : tokens.to_vector<int32_t>()) {
      if (token >= 0 && token < size) continue;
      refuse("token {} is outside the model's vocabulary of {}", token, size);
    }
  }

  /// `input` holds tokens or embeddings. After a failure, the position is as it was.
  Tensor feed(const Tensor& input, Logits wanted) {
    const int64_t count = input.shape(0);
    if (count == 0) refuse("there are no tokens to feed to the model");
    if (count > model.context_length - position) {
      refuse(
          "{} tokens do not fit in a context of {} that already holds {}; use fewer tokens or a "
          "longer context",
          count, model.context_length, position);
    }
    const Tape::Pause pause;
    std::vector<Tensor> logits;
    for (int64_t first = 0; first < count; first += kBatchTokens) {
      const int64_t end = std::min(first + kBatchTokens, count);
      Tensor batch = input.slice(0, first, end).to(context);
      if (batch.dtype() == DType::i32) batch = decoder().embed(batch);
      const int64_t rows = wanted == Logits::all ? end - first : static_cast<int64_t>(end == count);
      const Tensor of_batch = decoder().run(batch, position + first, rows);
      if (rows != 0) logits.push_back(of_batch);
    }
    Tensor result = logits.size() == 1 ? logits.front() : concat(logits);
    position += count;
    return result;
  }
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Model Model::load(const Context& context, const std::string& path, const ModelOptions& options) {
  return Model(std::make_unique<State>(
      State{.context = context, .path = path, .model = load_model(context, path, options)}));
}

Tensor Model::feed(const Tensor& tokens, Logits wanted) {
  state_->check_tokens(tokens);
  return state_->feed(tokens, wanted);
}

Tensor Model::feed_embeddings(const Tensor& embeddings, Logits wanted) {
  if (embeddings.dtype() != DType::f32 || embeddings.rank() != 2 ||
      embeddings.shape(1) != hidden_size()) {
    refuse("embeddings must be f32 [count, {}], but are {}", hidden_size(), embeddings);
  }
  return state_->feed(embeddings, wanted);
}

Tensor Model::embed(const Tensor& tokens) const {
  state_->check_tokens(tokens);
  return state_->decoder().embed(tokens.to(state_->context));
}

int64_t Model::position() const { return state_->position; }

void Model::rewind_to(int64_t count) {
  if (count < 0 || count > state_->position) {
    refuse("cannot rewind to {} tokens, since the cache holds {}", count, state_->position);
  }
  state_->position = count;
}

const Context& Model::context() const { return state_->context; }
const std::string& Model::path() const { return state_->path; }
const std::string& Model::family() const { return state_->model.description.family; }
int64_t Model::context_length() const { return state_->model.context_length; }
size_t Model::cache_bytes() const { return network().as<Decoder>().cache_bytes(); }
int64_t Model::vocabulary_size() const { return state_->model.description.vocabulary_size; }
int64_t Model::hidden_size() const { return state_->model.description.hidden_size; }
const nn::Layer& Model::network() const { return state_->model.network; }

ModelPlan plan(const std::string& path, const ModelOptions& options) {
  const Planner planner;
  const LoadedModel model = load_model(planner.context(), path, options);
  auto& decoder = model.network.as<Decoder>();
  const auto plan_batch = [&](int64_t start, int64_t count) {
    return planner.run(model.network, [&] {
      return decoder.run(decoder.embed(planner.context().zeros({count}, DType::i32)), start, 1);
    });
  };
  // No batch of a prompt needs more than a whole one at the end of the context.
  const int64_t batch = std::min(kBatchTokens, model.context_length);
  const Plan prompt = plan_batch(model.context_length - batch, batch);
  return {.family = model.description.family,
          .context_length = model.context_length,
          .parameters = prompt.parameters,
          .weight_bytes = model.stored_bytes,
          .cache_bytes = decoder.cache_bytes(),
          .peak_bytes = model.stored_bytes + prompt.peak_bytes,
          .flops_per_token = plan_batch(0, 1).flops};
}

}  // namespace ferrule::language
