#pragma once

#include <optional>
#include <string>

#include "ferrule/chat.hpp"
#include "options.hpp"

namespace ferrule::cli {

void declare_language_model(Options& options, std::string& path);
void declare_adapter(Options& options, std::string& folder);
/// The size and the type of the key/value cache.
void declare_cache(Options& options, language::ModelOptions& settings);

/// A text from the command line or from a file, and the chat whose message it is, if any.
class PromptFlags {
 public:
  PromptFlags(std::string text_flag, std::string file_flag)
      : text_flag_(std::move(text_flag)), file_flag_(std::move(file_flag)) {}

  void declare(Options& options);
  /// Nothing if neither flag was given. Flags that contradict each other are an InputError.
  std::optional<std::string> read() const;
  bool chat() const { return chat_ || has_messages(); }
  bool has_messages() const { return !messages_file_.empty(); }
  /// The chat before the text. It tells the user of variables that the template ignores.
  language::Chat read_chat(const language::ChatFormat& format) const;

 private:
  std::string text_flag_;
  std::string file_flag_;
  std::optional<std::string> text_;
  std::string file_;
  bool chat_ = false;
  std::optional<std::string> system_;
  std::string messages_file_;
  language::TemplateVariables variables_;
};

}  // namespace ferrule::cli
