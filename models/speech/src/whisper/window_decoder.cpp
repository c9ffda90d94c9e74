#include "whisper/window_decoder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "folder.hpp"

namespace ferrule::speech {
namespace {

constexpr float kRuledOut = -std::numeric_limits<float>::infinity();
/// The threshold of Whisper's paper, for the mean over a window's tokens.
constexpr double kUnsureLogProbability = -1;
/// The likeliest language's share of the chance of all.
constexpr double kUnsureOfLanguage = 2.0 / 3;

/// The first among equals.
Token likeliest(const std::vector<float>& scores, int64_t begin, int64_t end) {
  Token best = static_cast<Token>(begin);
  float highest = kRuledOut;
  for (Token token = best; token < end; ++token) {
    if (scores[token] > highest) highest = scores[best = token];
  }
  return best;
}

}  // namespace

WindowDecoder::WindowDecoder(const std::string& folder, const Whisper& model,
                             const WhisperVocabulary& vocabulary, const Tensor& log_mel)
    : folder_(folder),
      decoder_(model.decoder()),
      vocabulary_(vocabulary),
      caches_(decoder_.attend_to(model.encoder().encode(LogMel::features(log_mel, amax(log_mel))))),
      first_scores_(log_probabilities(decoder_.feed({vocabulary.start}, caches_))) {}

std::vector<float> WindowDecoder::log_probabilities(const Tensor& logits) const {
  return checked_values(folder_, log_softmax(logits));
}

const std::string& WindowDecoder::language() const {
  const Token first = vocabulary_.start + 1;
  const auto& languages = vocabulary_.languages;
  return languages[likeliest(first_scores_, first, first + std::ssize(languages)) - first];
}

bool WindowDecoder::is_sure_of_language() const {
  const auto scores =
      std::span(first_scores_).subspan(vocabulary_.start + 1, vocabulary_.languages.size());
  const float best = std::ranges::max(scores);
  double all = 0;
  for (const float score : scores) all += std::exp(score - best);
  return 1 / all >= kUnsureOfLanguage;
}

// The model's own chance that nobody speaks is about 0.05 for speech, but now and then high. So it
// takes a second sign. The stock phrases that it writes for silence come with confidence, but in no
// particular language, or in Nynorsk, which is what it has learned to call sound without words.
bool WindowDecoder::is_invented(double mean_log_probability) const {
  const bool is_unsure = mean_log_probability < kUnsureLogProbability || !is_sure_of_language();
  const double no_speech = std::exp(first_scores_[vocabulary_.no_speech]);
  return (no_speech > 0.5 && is_unsure) || (no_speech > 0.2 && language() == "nn");
}

// Timestamps come in pairs around the text of a segment, and never go back.
void WindowDecoder::apply_timestamp_rules(const std::vector<Token>& earlier,
                                          std::vector<float>& scores) const {
  const Token zero = vocabulary_.first_timestamp;
  const auto is_time = [&](Token token) { return token >= zero; };
  const auto rule_out = [&](int64_t begin, int64_t end) {
    std::fill(scores.begin() + std::min(begin, std::ssize(scores)), scores.begin() + end,
              kRuledOut);
  };
  scores[vocabulary_.no_timestamps] = kRuledOut;
  if (earlier.empty()) {
    rule_out(0, zero);
    return rule_out(zero + vocabulary_.latest_first_timestamp + 1, std::ssize(scores));
  }
  const bool after_time = is_time(earlier.back());
  const bool has_closed = after_time && earlier.size() > 1 && !is_time(earlier[earlier.size() - 2]);
  if (has_closed) rule_out(0, vocabulary_.end);
  if (after_time && !has_closed) return rule_out(zero, std::ssize(scores));
  if (const auto last = std::find_if(earlier.rbegin(), earlier.rend(), is_time);
      last != earlier.rend()) {
    rule_out(zero, has_closed ? *last : *last + 1);
  }
  // The chance of a timestamp is spread over neighbouring ones, so they count together.
  const float best_other = scores[likeliest(scores, 0, zero)];
  double together = 0;
  for (const float score : std::span(scores).subspan(zero))
    together += std::exp(score - best_other);
  if (together > 1) rule_out(0, zero);
}

DecodedWindow WindowDecoder::decode(const std::string& language, bool translates, bool timestamps) {
  for (DecoderCache& cache : caches_) cache.own.rewind_to(1);
  std::vector<Token> unread = vocabulary_.task_tokens(language, translates, timestamps);
  const int64_t room = decoder_.context_length() - 1 - std::ssize(unread);
  DecodedWindow window;
  double total = 0;
  while (!window.ended && std::ssize(window.tokens) < room) {
    std::vector<float> scores =
        unread.empty() ? first_scores_ : log_probabilities(decoder_.feed(unread, caches_));
    for (const int64_t token : vocabulary_.suppressed) scores[token] = kRuledOut;
    if (window.tokens.empty()) {
      for (const int64_t token : vocabulary_.suppressed_at_first) scores[token] = kRuledOut;
    }
    if (timestamps) apply_timestamp_rules(window.tokens, scores);
    const Token token = likeliest(scores, 0, std::ssize(scores));
    total += scores[token];
    window.ended = token == vocabulary_.end;
    if (!window.ended) window.tokens.push_back(token);
    unread = {token};
  }
  window.is_invented = is_invented(total / static_cast<double>(window.tokens.size() + 1));
  return window;
}

}  // namespace ferrule::speech
