#include <algorithm>
#include <optional>

#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/language_model.hpp"
#include "ferrule/plan.hpp"
#include "loading/load.hpp"

namespace ferrule::language {

namespace {

struct SharedWeights {
  Context context;
  std::string path;
  LoadedModel model;
};

}  // namespace

struct Model::State {
  std::shared_ptr<const SharedWeights> weights;
  /// Made at first use.
  std::optional<Sequence> sequence;

  const Description& description() const { return weights->model.description; }
  const Decoder& decoder() const { return weights->model.network.as<Decoder>(); }
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Model Model::load(const Context& context, const std::string& path, const ModelOptions& options) {
  SharedWeights weights{context, path, load_model(context, path, options)};
  return Model(std::make_unique<State>(State{std::make_shared<SharedWeights>(std::move(weights))}));
}

Model Model::share() const { return Model(std::make_unique<State>(State{state_->weights})); }

Sequence& Model::sequence() {
  return state_->sequence ? *state_->sequence : state_->sequence.emplace(*this);
}

Tensor Model::feed(const Tensor& tokens, Logits wanted) { return sequence().feed(tokens, wanted); }

Tensor Model::feed_embeddings(const Tensor& embeddings, Logits wanted) {
  return sequence().feed_embeddings(embeddings, wanted);
}

int64_t Model::position() const { return state_->sequence ? state_->sequence->position() : 0; }
void Model::rewind_to(int64_t count) { sequence().rewind_to(count); }

Tensor Model::logits(const Tensor& tokens) const {
  const Decoder& decoder = state_->decoder();
  const int64_t count = std::ssize(decoder.checked_tokens(tokens));
  if (count == 0 || count > context_length()) {
    refuse("logits: it takes from 1 to the context's {} tokens, but got {}", context_length(),
           count);
  }
  const Tensor hidden = decoder.run_whole(decoder.embed(tokens), {count}, 0);
  return decoder.logits(decoder.normalized(hidden)).to(context());
}

Tensor Model::embed(const Tensor& tokens) const {
  state_->decoder().checked_tokens(tokens);
  return state_->decoder().contexts().for_caller(state_->decoder().embed(tokens));
}

size_t Model::cache_bytes() const { return cache_bytes(context_length()); }

size_t Model::cache_bytes(int64_t tokens) const {
  return state_->decoder().empty_cache().bytes_for(
      std::clamp<int64_t>(tokens, 0, context_length()));
}

const Context& Model::context() const { return state_->weights->context; }
const std::string& Model::path() const { return state_->weights->path; }
const std::string& Model::family() const { return state_->description().family; }
int64_t Model::context_length() const { return state_->weights->model.context_length; }
int64_t Model::vocabulary_size() const { return state_->description().vocabulary_size; }
int64_t Model::hidden_size() const { return state_->description().hidden_size; }
const nn::Layer& Model::network() const { return state_->weights->model.network; }

const LoadedModel& loaded(const Model& model) { return model.state_->weights->model; }

const std::optional<Placement>& placement_of(const Model& model) {
  return model.state_->weights->model.placement;
}

ModelPlan plan(const std::string& path, const ModelOptions& options) {
  const Planner planner;
  const LoadedModel model = load_model(planner.context(), path, options);
  const auto& decoder = model.network.as<Decoder>();
  KvCache cache = decoder.empty_cache();
  const auto plan_batch = [&](int64_t start, int64_t count, int64_t wanted = 1) {
    return planner.run(model.network, [&] {
      return decoder.run(decoder.embed(planner.context().zeros({count}, DType::i32)), cache, start,
                         wanted);
    });
  };
  // No batch of a prompt needs more than a whole one at the end of the context.
  const int64_t batch = std::min(kBatchTokens, model.context_length);
  const Plan prompt = plan_batch(model.context_length - batch, batch);
  const int64_t checked = std::min(1 + kMostGuesses, model.context_length);
  const Plan guesses = plan_batch(model.context_length - checked, checked, checked);
  // The cache moves between batches, when there are no activations.
  const size_t while_moving =
      planner.context().memory_statistics().live_bytes + cache.largest_layer_bytes();
  return {.family = model.description.family,
          .context_length = model.context_length,
          .parameters = prompt.parameters,
          .weight_bytes = model.stored_bytes,
          .cache_bytes = cache.bytes(),
          .peak_bytes =
              model.stored_bytes + std::max({prompt.peak_bytes, guesses.peak_bytes, while_moving}),
          .flops_per_token = plan_batch(0, 1).flops,
          .spare_bytes = cache.most_spare_bytes(model.context_length),
          .max_context_length = model.description.max_context_length};
}

std::vector<DeclinedCall> declined_calls(const Context& context, const std::string& path,
                                         const ModelOptions& options) {
  return ferrule::declined_calls(context, [&](const Context& shapes) {
    Model model = Model::load(shapes, path, options);
    const int64_t batch = std::min(kBatchTokens, model.context_length() - 1);
    if (batch != 0) model.feed(shapes.zeros({batch}, DType::i32));
    model.feed(shapes.zeros({1}, DType::i32));
  });
}

}  // namespace ferrule::language
