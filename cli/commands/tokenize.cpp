

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "ferrule/generation.hpp"
#include "ferrule/plan.hpp"
#include "json_output.hpp"
#include "language/flags.hpp"
#include "language/model_text.hpp"
#include "speech/audio_flag.hpp"

namespace ferrule::cli {
namespace {

class Tokenize : public Command {
 public:
  std::string summary() const override { return "Print the token ids that `generate` would use"; }
  Flags unused_flags() const override {
    return {"--config", "--backend", "--strict", "--threads", "--verify", "--profile"};
  }

  void declare(Options& options) override {
    declare_language_model(options, model_);
    prompt_.declare(options);
    audio_.declare(options);
    declare_adapter(options, adapter_);
    options.flag("--render", render_, "Print the chat's text, as its template lays it out");
  }

  ExitStatus run(Invocation& invocation) override {
    const std::optional<std::string> text = prompt_.read();
    if (!text && !prompt_.has_messages()) refuse("give a TEXT or --prompt-file, or --messages");
    if (render_ && !prompt_.chat()) refuse("--render needs --chat");
    audio_.check(prompt_.chat());
    if (audio_.given() && !text) refuse("--audio needs a TEXT to go with");
    language::ModelOptions loading;
    if (audio_.given()) audio_.encode(Planner().context(), model_, loading);
    const Tokenizer tokenizer = Tokenizer::open(model_, adapter_);
    std::vector<Token> tokens;
    std::string rendered;
    if (prompt_.chat()) {
      const language::ChatFormat format(tokenizer);
      language::Chat chat = prompt_.read_chat(format);
      if (text) chat.history.push_back(audio_.message(*text));
      tokens = format.encode(tokenizer, chat);
      if (render_) rendered = format.render(chat);
    } else {
      tokens = tokenizer.encode(*text);
    }
    if (invocation.json()) {
      Json result{{"tokens", tokens}};
      if (render_) result["text"] = rendered;
      print_json(result);
    } else if (render_) {
      print_model_text(rendered);
    } else {
      fmt::print("{}\n", join(tokens, " "));
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::string adapter_;
  PromptFlags prompt_{"TEXT", "--prompt-file"};
  AudioFlag audio_;
  bool render_ = false;
};

}  // namespace

std::unique_ptr<Command> tokenize_command() { return std::make_unique<Tokenize>(); }

}  // namespace ferrule::cli
