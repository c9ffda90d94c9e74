

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "ferrule/generation.hpp"
#include "json_output.hpp"
#include "language/flags.hpp"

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
    declare_adapter(options, adapter_);
  }

  ExitStatus run(Invocation& invocation) override {
    const std::optional<std::string> text = prompt_.read();
    if (!text) refuse("give a TEXT or --prompt-file");
    const Tokenizer tokenizer = Tokenizer::open(model_, adapter_);
    const std::vector<Token> tokens = prompt_.chat() ? language::ChatFormat(tokenizer).encode(
                                                           tokenizer, {prompt_.system(), {*text}})
                                                     : tokenizer.encode(*text);
    if (invocation.json()) {
      print_json({{"tokens", tokens}});
    } else {
      fmt::print("{}\n", join(tokens, " "));
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::string adapter_;
  PromptFlags prompt_{"TEXT", "--prompt-file"};
};

}  // namespace

std::unique_ptr<Command> tokenize_command() { return std::make_unique<Tokenize>(); }

}  // namespace ferrule::cli
