#include "base/refuse.hpp"
#include "chat/encoder.hpp"
#include "ferrule/detail/markup.hpp"

namespace ferrule::language {

ChatFormat::ChatFormat(const Tokenizer& tokenizer, Date today) {
  const detail::ChatSettings& settings = detail::Markup{tokenizer}.chat_settings();
  const std::optional<std::string>& source =
      tokenizer.chat_template() ? tokenizer.chat_template() : settings.tool_template;
  if (!source) {
    refuse(
        "the model has no chat template, so its chat format is unknown; a base model takes a plain "
        "prompt");
  }
  template_ =
      std::make_shared<ChatTemplate>(settings.path + ": chat template", *source,
                                     settings.tool_template, settings.token_variables, today);
}

ChatFormat::ChatFormat(std::string_view jinja, Date today)
    : template_(std::make_shared<ChatTemplate>("chat template", jinja, std::nullopt,
                                               ChatTemplate::Tokens(), today)) {}

const std::string& ChatFormat::name() const { return template_->name(); }

const std::string& ChatFormat::end_of_turn() const { return template_->end_of_turn(); }

bool ChatFormat::uses(std::string_view variable) const { return template_->uses(variable); }

std::string ChatFormat::render(const Chat& chat) const {
  return std::string(template_->render(chat, template_->tokens()).view());
}

std::vector<Token> ChatFormat::encode(const Tokenizer& tokenizer, const Chat& chat) const {
  return ChatEncoder(template_, tokenizer).encode(chat);
}

}  // namespace ferrule::language
