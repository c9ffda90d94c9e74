#include <algorithm>
#include <map>

#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/io.hpp"
#include "ferrule/language_model.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::language {

struct Sequence::State {
  explicit State(Model shared)
      : model(std::move(shared)),
        decoder(&model.network().as<Decoder>()),
        cache(decoder->empty_cache()) {}

  int64_t position() const { return std::ssize(tokens); }

  void rewind_to(int64_t count) {
    tokens.resize(count);
    embeddings.erase(embeddings.lower_bound(count), embeddings.end());
    cached = std::min(cached, count);
  }

  /// The embeddings of a batch that starts at `cached`. It ends by `end`, or where the kind of
  /// input changes.
  Tensor next_batch(int64_t end) const {
    end = std::min(end, cached + kBatchTokens);
    const auto later = embeddings.upper_bound(cached);
    if (later != embeddings.end()) end = std::min(end, later->first);
    const auto ids = std::span(tokens).subspan(cached, end - cached);
    if (ids.front() != kEmbedding) {
      return decoder->embed(decoder->contexts().embedding().from_data({std::ssize(ids)}, DType::i32,
                                                                      std::as_bytes(ids)));
    }
    const auto& [start, rows] = *std::prev(later);
    const int64_t count =
        std::ranges::find_if(ids, [](int32_t id) { return id != kEmbedding; }) - ids.begin();
    return rows.slice(0, cached - start, cached - start + count);
  }

  /// Caches every input up to `end`, and returns the logits of the last `wanted`.
  Tensor run_to(int64_t end, int64_t wanted) {
    std::vector<Tensor> logits;
    while (cached < end) {
      const Tensor batch = next_batch(end);
      const int64_t count = batch.shape(0);
      const int64_t rows = std::clamp<int64_t>(cached + count - (end - wanted), 0, count);
      const Tensor of_batch = decoder->run(batch, cache, cached, rows);
      if (rows != 0) logits.push_back(of_batch);
      cached += count;
    }
    if (logits.empty()) return {};
    return logits.size() == 1 ? logits.front() : concat(logits);
  }

  /// `rows` are the embeddings that stand in for tokens, if any do.
  Tensor feed(const std::vector<int32_t>& ids, const Tensor& rows, Logits wanted) {
    const int64_t start = position();
    const int64_t count = std::ssize(ids);
    if (count == 0) refuse("there are no tokens to feed to the model");
    if (count > model.context_length() - start) {
      refuse(
          "{} tokens do not fit in a context of {} that already holds {}; use fewer tokens or a "
          "longer context",
          count, model.context_length(), start);
    }
    const Tape::Pause pause;
    cached = cache.resume_at(cached);
    cache.reserve(cached, start + count);
    run_to(start, 0);
    try {
      tokens.insert(tokens.end(), ids.begin(), ids.end());
      if (rows.defined()) embeddings[start] = copy(rows.to(decoder->contexts().embedding()));
      const int64_t last_rows = wanted == Logits::all ? count : 1;
      Tensor logits = run_to(position(), wanted == Logits::none ? 0 : last_rows);
      check_mapped_files();
      return decoder->contexts().for_caller(logits);
    } catch (...) {
      rewind_to(start);
      throw;
    }
  }

  Model model;
  const Decoder* decoder;
  KvCache cache;
  /// All input is kept, to compute again what a sliding layer has dropped.
  std::vector<int32_t> tokens;
  /// By the position of their first row.
  std::map<int64_t, Tensor> embeddings;
  /// How many of the tokens have been through the cache.
  int64_t cached = 0;
};

Sequence::Sequence(const Model& model) : state_(std::make_unique<State>(model.share())) {}
Sequence::Sequence(Sequence&&) noexcept = default;
Sequence& Sequence::operator=(Sequence&&) noexcept = default;
Sequence::~Sequence() = default;

Tensor Sequence::feed(const Tensor& tokens, Logits wanted) {
  return state_->feed(state_->decoder->checked_tokens(tokens), {}, wanted);
}

Tensor Sequence::feed_embeddings(const Tensor& embeddings, Logits wanted) {
  const int64_t size = model().hidden_size();
  if (embeddings.dtype() != DType::f32 || embeddings.rank() != 2 || embeddings.shape(1) != size) {
    refuse("embeddings must be f32 [count, {}], but are {}", size, embeddings);
  }
  return state_->feed(std::vector(embeddings.shape(0), kEmbedding), embeddings, wanted);
}

int64_t Sequence::position() const { return state_->position(); }

void Sequence::rewind_to(int64_t count) {
  if (count < 0 || count > position()) {
    refuse("cannot rewind to {} tokens, since the cache holds {}", count, position());
  }
  state_->rewind_to(count);
}

void Sequence::expect_rewind_to(int64_t count) { state_->cache.expect_rewind_to(count); }

void Sequence::reserve(int64_t count) {
  const Tape::Pause pause;
  state_->cache.reserve(state_->cached, std::min(count, model().context_length()));
}

const std::vector<int32_t>& Sequence::tokens() const { return state_->tokens; }
size_t Sequence::cache_bytes() const { return state_->cache.bytes(); }
const Model& Sequence::model() const { return state_->model; }

}  // namespace ferrule::language
