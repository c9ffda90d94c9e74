#include "whisper/vocabulary.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "folder.hpp"
#include "listening/languages.hpp"

namespace ferrule::speech {

WhisperVocabulary::WhisperVocabulary(const std::string& folder, int64_t size)
    : tokenizer(Tokenizer::open(folder)) {
  Token previous = -1;
  const auto next = [&](const char* spelling) {
    const std::optional<Token> token = tokenizer.find(spelling);
    if (token > previous && *token + 1 < size) return previous = *token;
    refuse("{}: its tokenizer does not have {} where Whisper's has", folder, spelling);
  };
  end = next("<|endoftext|>");
  start = next("<|startoftranscript|>");
  translate = next("<|translate|>");
  transcribe = next("<|transcribe|>");
  no_timestamps = next("<|notimestamps|>");
  no_speech = no_timestamps - 1;  // Its spelling has changed.
  first_timestamp = no_timestamps + 1;

  // Older folders keep these settings in config.json.
  const Config model = read_settings(folder);
  const Config generation = Config::read_if_present(folder, "generation_config.json");
  const auto tokens = [&](const char* key) {
    return (generation.has(key) ? generation : model).wholes(key, 0, size - 1);
  };
  suppressed = tokens("suppress_tokens");
  suppressed_at_first = tokens("begin_suppress_tokens");
  latest_first_timestamp = generation.whole("max_initial_timestamp_index", 0, 1 << 20, 50);

  constexpr int64_t kEnglishOnlySize = 51864;
  multilingual = generation.flag("is_multilingual", size != kEnglishOnlySize);
  for (Token token = start + 1; token < translate && multilingual; ++token) {
    const std::string spelling = tokenizer.spelling(token);
    if (spelling.size() <= 4) refuse("{}: its token {} is no language", folder, token);
    languages.push_back(spelling.substr(2, spelling.size() - 4));
  }
  if (languages.empty()) {
    multilingual = false;
    languages = {default_language = "en"};
  } else if (std::string saved = generation.text("language"); !saved.empty()) {
    std::erase_if(saved,
                  [](char letter) { return letter == '<' || letter == '|' || letter == '>'; });
    default_language = blame(folder, [&] { return language_code(saved, languages); });
  }
}

std::vector<Token> WhisperVocabulary::task_tokens(const std::string& language, bool translates,
                                                  bool timestamps) const {
  std::vector<Token> tokens;
  if (multilingual) {
    const auto index =
        static_cast<Token>(std::ranges::find(languages, language) - languages.begin());
    tokens = {start + 1 + index, translates ? translate : transcribe};
  }
  if (!timestamps) tokens.push_back(no_timestamps);
  return tokens;
}

}  // namespace ferrule::speech
