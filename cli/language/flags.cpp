#include "language/flags.hpp"

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "files.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {
namespace {

language::TemplateValue read_variable(const std::string& text) {
  // As a text, Python's False would be true.
  if (text == "True" || text == "False") return text == "True";
  if (text == "None") return {};
  // A list or an object with a slip in it is an error, and not a text.
  const bool is_json = text.starts_with('[') || text.starts_with('{') || Json::accept(text);
  return is_json ? language::TemplateValue::from_json(text) : text;
}

}  // namespace

void declare_language_model(Options& options, std::string& path) {
  options.model("MODEL", path, "A GGUF file or a Hugging Face folder").required = true;
}

void declare_adapter(Options& options, std::string& folder) {
  options
      .model("--adapter", folder,
             "The folder of a PEFT LoRA adapter (default: one in the model's own folder)")
      .value_name = "FOLDER";
}

void declare_cache(Options& options, language::ModelOptions& settings) {
  options.integer("--context", settings.context_length,
                  "Tokens that the cache holds (default: 4096, or the model's maximum if less)");
  options.choice("--cache", settings.cache_dtype, {{"f16", DType::f16}, {"f32", DType::f32}},
                 "The key/value cache's type; f32 is for exact comparisons");
}

void PromptFlags::declare(Options& options) {
  options.text(
      text_flag_, text_,
      text_flag_.starts_with('-') ? "The text" : "The text; after --, it may start with -");
  options.path(file_flag_, file_, "Read the text from this file");
  options.flag("--chat", chat_, "Put the text in the model's chat format, as the user's message");
  options.text("--system", system_, "The chat's system prompt, in place of the model's own");
  options.path("--messages", messages_file_, "The chat so far, as JSON; it implies --chat");
  options.add({.name = "--var",
               .value_name = "NAME=VALUE",
               .help = "Set a variable of the chat template, such as enable_thinking=false",
               .repeats = true,
               .store = [this](const std::string& text) {
                 const size_t sign = text.find('=');
                 if (sign == 0 || sign == text.npos) {
                   refuse("--var must be NAME=VALUE, not {}", in_quotes(text));
                 }
                 variables_[text.substr(0, sign)] =
                     blame("--var", [&] { return read_variable(text.substr(sign + 1)); });
               }});
}

std::optional<std::string> PromptFlags::read() const {
  if (system_ && !chat()) refuse("--system needs --chat");
  if (!variables_.empty() && !chat()) refuse("--var needs --chat");
  if (file_.empty()) return text_;
  if (text_) refuse("give either {} or {}, not both", text_flag_, file_flag_);
  return blame(file_flag_, [&] { return read_text(file_, kMaxTextBytes); });
}

language::Chat PromptFlags::read_chat(const language::ChatFormat& format) const {
  language::Chat chat;
  if (!messages_file_.empty()) {
    const std::string json =
        blame("--messages", [&] { return read_text(messages_file_, kMaxTextBytes); });
    chat = blame(messages_file_, [&] { return language::Chat::from_json(json); });
    if (system_ && chat.history.front().role == "system") {
      refuse("{} has a system prompt already; leave out --system", messages_file_);
    }
  }
  chat.system = system_;
  for (const auto& [name, value] : variables_) chat.variables[name] = value;
  for (const auto& [name, value] : chat.variables) {
    if (!format.uses(name)) tell("note: the chat template does not use {}\n", in_quotes(name));
  }
  return chat;
}

}  // namespace ferrule::cli
