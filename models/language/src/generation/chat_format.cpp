
#include <algorithm>

#include "base/refuse.hpp"
#include "ferrule/generation.hpp"
#include "generation/chat_layout.hpp"

namespace ferrule::language {
namespace {

using SystemPlace = ChatLayout::SystemPlace;

/// A marker, which is empty at the start of a chat, and all the text up to the next one.
struct Passage {
  std::string marker;
  std::string text;
};

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string_view without_reasoning(std::string_view text) {
  constexpr std::string_view kEnd = "</think>";
  const size_t end = text.rfind(kEnd);
  if (end == text.npos) return text;
  return text.substr(std::min(text.find_first_not_of('\n', end + kEnd.size()), text.size()));
}

/// Lays a chat out, and keeps the markup's markers apart from what the messages spell.
class Transcript {
 public:
  Transcript(const ChatLayout& layout, std::vector<std::string> markers, const Chat& chat)
      : markers_(std::move(markers)) {
    const size_t count = chat.messages.size();
    if (count % 2 == 0) {
      refuse("a chat must end with the user's message, so their number is odd, not {}", count);
    }
    const std::optional<std::string>& system = chat.system ? chat.system : layout.default_system;
    const bool has_own_turn = layout.system_place == SystemPlace::own_turn;
    const size_t system_host = layout.system_place == SystemPlace::last_message ? count - 1 : 0;
    if (system && has_own_turn) add_turn(layout.system, *system);
    add_markup(layout.preamble);

    for (size_t index = 0; index < count; index += 2) {
      add_markup(layout.user.open);
      if (system && !has_own_turn && index == system_host) add_turn(layout.system, *system);
      finish_turn(layout.user, chat.messages[index]);
      if (index + 1 == count) break;
      const std::string_view answer = chat.messages[index + 1];
      add_turn(layout.assistant, layout.drops_reasoning ? without_reasoning(answer) : answer);
      add_markup(layout.between_exchanges);
    }
    add_markup(layout.cue);
  }

  const std::vector<Passage>& passages() const { return passages_; }

 private:
  void add_markup(std::string_view markup) {
    while (!markup.empty()) {
      const auto marker = std::ranges::find_if(
          markers_, [&](const std::string& spelling) { return markup.starts_with(spelling); });
      if (marker == markers_.end()) {
        passages_.back().text += markup.front();
        markup.remove_prefix(1);
      } else {
        passages_.push_back({.marker = *marker});
        markup.remove_prefix(marker->size());
      }
    }
  }

  void finish_turn(const ChatLayout::Turn& turn, std::string_view message) {
    passages_.back().text += turn.trims ? trimmed(message) : message;
    add_markup(turn.close);
  }

  void add_turn(const ChatLayout::Turn& turn, std::string_view message) {
    add_markup(turn.open);
    finish_turn(turn, message);
  }

  std::vector<std::string> markers_;
  std::vector<Passage> passages_{1};
};

std::vector<Token> encode_passage(const Tokenizer& tokenizer, const Passage& passage) {
  std::vector<Token> plain =
      tokenizer.encode(passage.text, {.add_special = false, .parse_special = false});
  if (passage.marker.empty()) return plain;
  // SentencePiece may give a text that stands alone a leading space, and none after a marker. So
  // the two are encoded together, unless the text spells a special token.
  if (plain == tokenizer.encode(passage.text, {.add_special = false})) {
    return tokenizer.encode(passage.marker + passage.text, {.add_special = false});
  }
  plain.insert(plain.begin(), *tokenizer.find(passage.marker));
  return plain;
}

const std::string& template_of(const Tokenizer& tokenizer) {
  if (!tokenizer.chat_template()) {
    refuse(
        "the model has no chat template, so its chat format is unknown; a base model takes a plain "
        "prompt");
  }
  return *tokenizer.chat_template();
}

}  // namespace

ChatFormat::ChatFormat(const Tokenizer& tokenizer, Date today)
    : ChatFormat(template_of(tokenizer), today) {}

ChatFormat::ChatFormat(std::string_view jinja, Date today)
    : layout_(std::make_shared<ChatLayout>(recognize_chat_layout(jinja, today))) {}

const std::string& ChatFormat::name() const { return layout_->name; }

const std::string& ChatFormat::end_of_turn() const { return layout_->end_of_turn; }

std::string ChatFormat::render(const Chat& chat) const {
  return Transcript(*layout_, {}, chat).passages().front().text;
}

std::vector<Token> ChatFormat::encode(const Tokenizer& tokenizer, const Chat& chat) const {
  std::vector<std::string> markers = layout_->markers;
  std::erase_if(markers, [&](const std::string& marker) { return !tokenizer.find(marker); });
  std::vector<Passage> passages = Transcript(*layout_, markers, chat).passages();

  const std::optional<Token> begin = tokenizer.begin_token();
  if (begin && (layout_->wants_begin_token || std::ranges::count(tokenizer.encode(""), *begin))) {
    const std::string spelling = tokenizer.spelling(*begin);
    const bool opens_with_it = passages[0].text.empty() && passages.at(1).marker == spelling;
    if (!opens_with_it) passages[0].marker = spelling;
  }

  std::vector<Token> tokens;
  for (const Passage& passage : passages) {
    const std::vector<Token> part = encode_passage(tokenizer, passage);
    tokens.insert(tokens.end(), part.begin(), part.end());
  }
  return tokens;
}

}  // namespace ferrule::language
