#pragma once

#include "ferrule/speech.hpp"

namespace ferrule::speech {

/// Gathers a transcript, and tells the caller of each part. Places are in samples.
class TranscriptBuilder {
 public:
  explicit TranscriptBuilder(const TranscribeOptions& options) : options_(options) {}

  /// `text` has any space that parts it from the text before. A blank one is left out.
  void add(int64_t start, int64_t end, std::string_view text, std::vector<Token> tokens);
  void note_unfinished(int64_t start);
  void report_progress(int64_t done) const;

  Transcript transcript;

 private:
  const TranscribeOptions& options_;
};

/// A model that transcribes.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Refuses what the model cannot do, and returns the language's code, or an empty one.
  virtual std::string check(const TranscribeOptions& options) const = 0;
  /// The transcript's language is what check() returned.
  virtual void transcribe(const Recording& recording, const TranscribeOptions& options,
                          TranscriptBuilder& builder) const = 0;
};

std::unique_ptr<Listener> whisper_listener(const Context& context, const std::string& folder);
std::unique_ptr<Listener> voxtral_listener(const Context& context, const std::string& folder);

}  // namespace ferrule::speech
