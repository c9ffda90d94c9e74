#include "language/flags.hpp"

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "files.hpp"

namespace ferrule::cli {

void declare_language_model(Options& options, std::string& path) {
  options.path("MODEL", path, "A GGUF file or a Hugging Face folder").required = true;
}

void declare_adapter(Options& options, std::string& folder) {
  options
      .path("--adapter", folder,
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
}

std::optional<std::string> PromptFlags::read() const {
  if (system_ && !chat_) refuse("--system needs --chat");
  if (file_.empty()) return text_;
  if (text_) refuse("give either {} or {}, not both", text_flag_, file_flag_);
  return blame(file_flag_, [&] { return read_text(file_, kMaxTextBytes); });
}

}  // namespace ferrule::cli
