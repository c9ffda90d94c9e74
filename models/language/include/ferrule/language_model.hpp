#pragma once

#include <memory>
#include <string>

#include "ferrule/nn.hpp"

#pragma GCC visibility push(default)
namespace ferrule::language {

struct ModelOptions {
  /// The most tokens that the key/value cache holds. 0: 4096, or the model's maximum if less.
  int64_t context_length = 0;
  /// f16, or f32 for exact comparisons.
  DType cache_dtype = DType::f16;
};

/// A decoder over mapped weights, with the cache of the tokens that it has seen.
class Model {
 public:
  /// From a GGUF file or a Hugging Face folder. The network is built of placeholders, and the
  /// file's tensors take their places unread. Anything that would be ignored is an InputError.
  static Model load(const Context& context, const std::string& path,
                    const ModelOptions& options = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  enum class Logits { last, all };
  /// Appends i32 tokens [count], in batches, and returns f32 logits [1 or count, vocabulary]. More
  /// tokens than the cache has room for are an InputError, before any is processed.
  Tensor feed(const Tensor& tokens, Logits wanted = Logits::last);
  /// The same for f32 [count, hidden size], as from embed() or from an audio or image front end.
  Tensor feed_embeddings(const Tensor& embeddings, Logits wanted = Logits::last);
  Tensor embed(const Tensor& tokens) const;

  /// The number of tokens in the cache.
  int64_t position() const;
  /// Forgets all but the first `count` of them.
  void rewind_to(int64_t count);

  const Context& context() const;
  /// As given to load().
  const std::string& path() const;
  /// Such as "llama".
  const std::string& family() const;
  int64_t context_length() const;
  /// The whole cache is allocated at first use.
  size_t cache_bytes() const;
  int64_t vocabulary_size() const;
  int64_t hidden_size() const;
  const nn::Layer& network() const;

 private:
  struct State;
  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

struct ModelPlan {
  std::string family;
  int64_t context_length = 0;
  int64_t parameters = 0;
  /// As stored in the file.
  size_t weight_bytes = 0;
  size_t cache_bytes = 0;
  /// Weights, cache and activations, for a prompt that fills the context.
  size_t peak_bytes = 0;
  double flops_per_token = 0;
};

/// Loads and runs the model on the void backend, which reads no weight.
ModelPlan plan(const std::string& path, const ModelOptions& options = {});

}  // namespace ferrule::language
#pragma GCC visibility pop
