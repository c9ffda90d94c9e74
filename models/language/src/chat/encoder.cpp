#include "chat/encoder.hpp"

#include "ferrule/detail/markup.hpp"

namespace ferrule::language {

ChatEncoder::ChatEncoder(std::shared_ptr<const ChatTemplate> chat_template, Tokenizer tokenizer)
    : template_(std::move(chat_template)), tokenizer_(std::move(tokenizer)) {
  constexpr size_t kLongestSeam = 1'024;
  const ChatTemplate::Seams seams =
      template_->seams(detail::Markup{tokenizer_}.chat_settings().token_variables);
  for (const std::string* seam : {&seams.after_answer, &seams.after_question}) {
    if (seam->size() > kLongestSeam) continue;
    for (const detail::Marker& marker : detail::Markup{tokenizer_}.find_markers(*seam)) {
      turn_markers_.push_back(marker.token);
      // Later ones may be tags such as <think>, which the model's own messages hold too.
      if (seam == &seams.after_question) break;
    }
  }
}

const std::vector<Token>& ChatEncoder::encode(Key key) {
  if (auto known = older_.extract(key)) return recent_.insert(std::move(known)).position->second;
  if (const auto known = recent_.find(key); known != recent_.end()) return known->second;
  const auto& [before, after, text] = key;
  std::vector<Token> tokens =
      detail::Markup{tokenizer_}.encode_between(before, text, after, turn_markers_);
  encoded_bytes_ += text.size();
  return recent_[std::move(key)] = std::move(tokens);
}

std::vector<Token> ChatEncoder::encode(const Chat& chat) {
  const detail::ChatSettings& settings = detail::Markup{tokenizer_}.chat_settings();
  const jinja::Text text = template_->render(chat, settings.token_variables);
  std::vector<Token> tokens;
  std::optional<Token> before;
  size_t start = 0;
  const auto end_passage = [&](size_t end, std::optional<Token> after) {
    if (end > start) {
      const std::vector<Token>& passage =
          encode(Key(before, after, text.view().substr(start, end - start)));
      tokens.insert(tokens.end(), passage.begin(), passage.end());
    }
    if (after) tokens.push_back(*after);
    before = after;
  };
  for (size_t run = 0, end = 0; run < text.size(); run = end) {
    end = text.end_of_run(run);
    if (text.origin(run) != jinja::Origin::kTemplate) continue;
    for (const detail::Marker& marker :
         detail::Markup{tokenizer_}.find_markers(text.view().substr(run, end - run))) {
      end_passage(run + marker.offset, marker.token);
      start = run + marker.offset + marker.size;
    }
  }
  end_passage(text.size(), std::nullopt);
  if (settings.first_token && (tokens.empty() || tokens[0] != *settings.first_token)) {
    tokens.insert(tokens.begin(), *settings.first_token);
  }
  return tokens;
}

}  // namespace ferrule::language
