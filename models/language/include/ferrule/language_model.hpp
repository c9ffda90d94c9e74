#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/nn.hpp"

namespace ferrule::language {
class [[gnu::visibility("default")]] Model;
struct LoadedModel;
const LoadedModel& loaded(const Model& model);
}  // namespace ferrule::language

#pragma GCC visibility push(default)
namespace ferrule::language {

struct ModelOptions {
  /// The most tokens that a sequence may have. 0: 4096, or the model's maximum if less.
  int64_t context_length = 0;
  /// f16, or f32 for exact comparisons.
  DType cache_dtype = DType::f16;
  /// The folder of a PEFT LoRA adapter. If it is empty, one in the model's own folder applies.
  std::string adapter;
  /// Memory to leave free on a device, such as the Placement::device_bytes of another model, whose
  /// weights go there only as it runs.
  uint64_t reserved_device_bytes = 0;
};

class Sequence;
struct Placement;

/// A decoder over mapped weights, which any number of sequences may share.
class Model {
 public:
  /// From a GGUF file or a Hugging Face folder. The network is built of placeholders, and the
  /// file's tensors take their places unread. Anything that would be ignored is an InputError.
  /// What a device has no room for runs in host memory; see ferrule/placement.hpp.
  static Model load(const Context& context, const std::string& path,
                    const ModelOptions& options = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  enum class Logits { last, all, none };
  /// The model's own sequence, which the four functions below act on.
  Sequence& sequence();
  Tensor feed(const Tensor& tokens, Logits wanted = Logits::last);
  Tensor feed_embeddings(const Tensor& embeddings, Logits wanted = Logits::last);
  int64_t position() const;
  void rewind_to(int64_t count);

  /// From i32 [count] to f32 [count, vocabulary], without a sequence. Tapes record this, as they do
  /// not record feed(), so it has gradients. ferrule/finetune.hpp has a loss that takes less
  /// memory.
  Tensor logits(const Tensor& tokens) const;
  /// From i32 [count] to f32 [count, hidden size].
  Tensor embed(const Tensor& tokens) const;

  const Context& context() const;
  /// As given to load().
  const std::string& path() const;
  /// Such as "llama".
  const std::string& family() const;
  int64_t context_length() const;
  /// The most that a sequence's cache takes with a full context, or with this many tokens.
  size_t cache_bytes() const;
  size_t cache_bytes(int64_t tokens) const;
  int64_t vocabulary_size() const;
  int64_t hidden_size() const;
  const nn::Layer& network() const;

 private:
  friend class Sequence;
  friend const LoadedModel& loaded(const Model& model);
  friend const std::optional<Placement>& placement_of(const Model& model);
  struct State;
  explicit Model(std::unique_ptr<State> state);
  /// The same weights, without this model's sequence.
  Model share() const;

  std::unique_ptr<State> state_;
};

/// The tokens that a model has seen, and their key/value cache. The cache grows with use, and a
/// sliding layer keeps little more than its window. A sequence keeps the model's weights alive.
class Sequence {
 public:
  using Logits = Model::Logits;
  /// Stands in tokens() for a row of feed_embeddings().
  static constexpr int32_t kEmbedding = -1;

  explicit Sequence(const Model& model);
  Sequence(Sequence&&) noexcept;
  Sequence& operator=(Sequence&&) noexcept;
  ~Sequence();

  /// Appends i32 tokens [count], in batches, and returns f32 logits [1 or count, vocabulary], or an
  /// undefined tensor for `none`. More tokens than the context has room for are an InputError,
  /// before any is processed. So is a mapped file that has changed. After any error, the sequence
  /// is as it was. Tapes do not record this; Model::logits() is for gradients.
  Tensor feed(const Tensor& tokens, Logits wanted = Logits::last);
  /// The same for f32 [count, hidden size], as from embed() or from an audio or image front end.
  /// The sequence keeps a copy.
  Tensor feed_embeddings(const Tensor& embeddings, Logits wanted = Logits::last);

  /// The number of tokens.
  int64_t position() const;
  /// Forgets all but the first `count` of them. If that goes back by more than 32 from the furthest
  /// position, a sliding layer may have dropped keys, and the next feed computes all tokens again.
  void rewind_to(int64_t count);
  /// Keeps a rewind to `count` or beyond from computing the tokens before `count` again. A sliding
  /// layer may take twice its memory for that.
  void expect_rewind_to(int64_t count);
  /// Grows the cache in one step, ahead of many feeds that lead to `count` tokens.
  void reserve(int64_t count);

  const std::vector<int32_t>& tokens() const;
  /// What the cache takes now. Rewinding does not shrink it.
  size_t cache_bytes() const;
  const Model& model() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct ModelPlan {
  std::string family;
  int64_t context_length = 0;
  int64_t parameters = 0;
  /// As stored in the file.
  size_t weight_bytes = 0;
  /// With a full context.
  size_t cache_bytes = 0;
  /// Weights, cache and activations, for a prompt or an answer that fills the context.
  size_t peak_bytes = 0;
  double flops_per_token = 0;
  /// What Sequence::expect_rewind_to(), and so a chat, may add to the cache and the peak.
  size_t spare_bytes = 0;
  int64_t max_context_length = 0;
};

/// Loads and runs the model on the void backend, which reads no weight.
ModelPlan plan(const std::string& path, const ModelOptions& options = {});
/// What the context's backends would decline in loading the model, in one batch of a prompt, and
/// in the token after it. No kernel of theirs runs.
std::vector<DeclinedCall> declined_calls(const Context& context, const std::string& path,
                                         const ModelOptions& options = {});

}  // namespace ferrule::language
#pragma GCC visibility pop
