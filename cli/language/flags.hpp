#pragma once

#include <optional>
#include <string>

#include "ferrule/language_model.hpp"
#include "options.hpp"

namespace ferrule::cli {

void declare_language_model(Options& options, std::string& path);
void declare_adapter(Options& options, std::string& folder);
/// The size and the type of the key/value cache.
void declare_cache(Options& options, language::ModelOptions& settings);

/// A text from the command line or from a file, and whether it is a message of a chat.
class PromptFlags {
 public:
  PromptFlags(std::string text_flag, std::string file_flag)
      : text_flag_(std::move(text_flag)), file_flag_(std::move(file_flag)) {}

  void declare(Options& options);
  /// Nothing if neither flag was given. Flags that contradict each other are an InputError.
  std::optional<std::string> read() const;
  bool chat() const { return chat_; }
  const std::optional<std::string>& system() const { return system_; }

 private:
  std::string text_flag_;
  std::string file_flag_;
  std::optional<std::string> text_;
  std::string file_;
  bool chat_ = false;
  std::optional<std::string> system_;
};

}  // namespace ferrule::cli
