#include "ferrule/plan.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "folder.hpp"
#include "listening/voxtral.hpp"
#include "speaking/voxtral_tts.hpp"
#include "whisper/whisper.hpp"

namespace ferrule::speech {
namespace {

/// A model on the void backend, and the work that needs the most memory.
struct Rehearsal {
  std::string family;
  nn::Layer network;
  /// Returns the bytes of its cache.
  std::function<size_t()> longest;
  /// One token, or one frame of speech, after `longest`.
  std::function<void()> step;
  int64_t context_length = 0;
  int64_t max_context_length = 0;
};

Rehearsal rehearse_whisper(const Context& shapes, const std::string& folder) {
  const nn::Layer network = load_whisper(shapes, folder);
  const Whisper* model = &network.as<Whisper>();
  const int64_t length = model->decoder().context_length();
  const auto caches = std::make_shared<std::vector<DecoderCache>>();
  const auto step = [=] {
    for (DecoderCache& cache : *caches) cache.own.rewind_to(length - 1);
    model->decoder().feed({0}, *caches);
  };
  const auto longest = [=] {
    caches->clear();
    *caches = model->decoder().attend_to(model->encoder().rehearse());
    model->decoder().feed(std::vector<Token>(length), *caches);
    return caches->size() *
           (caches->front().own.bytes() + 2 * caches->front().audio.keys.byte_size());
  };
  return {"whisper", network, longest, step, length, length};
}

Rehearsal rehearse_listening(const Context& shapes, const std::string& folder) {
  const nn::Layer network = load_audio_tower(shapes, folder);
  const AudioTower* tower = &network.as<AudioTower>();
  const auto longest = [=] {
    tower->project(tower->encoder().rehearse());
    return size_t{0};
  };
  return {"voxtral", network, longest, [] {}};
}

Rehearsal rehearse_speaking(const Context& shapes, const std::string& folder, int64_t length) {
  const nn::Layer network = load_voxtral_tts(shapes, folder);
  const VoxtralTts* model = &network.as<VoxtralTts>();
  const int64_t most = model->max_context_length();
  if (length > most) {
    refuse("{}: a context of {} tokens is more than the model's maximum of {}", folder, length,
           most);
  }
  if (length <= 0) length = std::min(SpeakOptions().max_frames, most);
  const auto caches = std::make_shared<std::vector<KvCache>>();
  const auto step = [=] {
    for (KvCache& cache : *caches) cache.rewind_to(length - 1);
    const Tensor hidden = model->feed(shapes.zeros({1, model->hidden_size()}), *caches);
    model->acoustic().semantic_logits(hidden);
    model->acoustic().integrate(hidden, shapes.zeros({1, model->codebooks().acoustic_count}));
  };
  const auto longest = [=] {
    caches->clear();
    model->feed(shapes.zeros({length, model->hidden_size()}), *caches);
    const Codec& codec = model->codec();
    codec.decode(std::vector<Frame>(Codec::kBatchFrames + codec.context_frames(),
                                    Frame(1 + model->codebooks().acoustic_count)));
    return caches->size() * caches->front().bytes();
  };
  return {"voxtral_tts", network, longest, step, length, most};
}

Rehearsal rehearse(const Context& shapes, const std::string& folder,
                   const language::ModelOptions& options) {
  const ModelKind kind =
      require_kind(folder, {ModelKind::whisper, ModelKind::voxtral, ModelKind::voxtral_tts},
                   "the folder of a speech model");
  if (kind == ModelKind::voxtral) return rehearse_listening(shapes, folder);
  if (!options.adapter.empty()) refuse("{}: this model takes no adapter", folder);
  if (kind == ModelKind::voxtral_tts) {
    return rehearse_speaking(shapes, folder, options.context_length);
  }
  if (options.context_length != 0) refuse("{}: the context of Whisper cannot be set", folder);
  return rehearse_whisper(shapes, folder);
}

}  // namespace

language::ModelPlan plan(const std::string& folder, const language::ModelOptions& options) {
  const Planner planner;
  const Rehearsal model = rehearse(planner.context(), folder, options);
  language::ModelPlan result{.context_length = model.context_length,
                             .max_context_length = model.max_context_length};
  if (kind_of(folder) == ModelKind::voxtral) {
    result = language::plan(folder, options);
    // The sequence keeps a copy of the embeddings, which may fill the context.
    result.peak_bytes +=
        2 * sizeof(float) * result.context_length * model.network.as<AudioTower>().hidden_size();
  }
  const Plan work = planner.run(model.network, [&] { model.longest(); });
  result.family = model.family;
  result.parameters += work.parameters;
  result.weight_bytes += work.weight_bytes;
  result.cache_bytes += model.longest();
  result.peak_bytes += work.weight_bytes + work.peak_bytes;
  result.flops_per_token += planner.run(model.step).flops;
  return result;
}

std::vector<DeclinedCall> declined_calls(const Context& context, const std::string& folder,
                                         const language::ModelOptions& options) {
  std::vector<DeclinedCall> calls = ferrule::declined_calls(context, [&](const Context& shapes) {
    const Rehearsal model = rehearse(shapes, folder, options);
    model.longest();
    model.step();
  });
  if (kind_of(folder) == ModelKind::voxtral) {
    std::ranges::move(language::declined_calls(context, folder, options), back_inserter(calls));
    std::ranges::sort(calls, std::greater(), &DeclinedCall::count);
  }
  return calls;
}

}  // namespace ferrule::speech
