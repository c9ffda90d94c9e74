#include <unistd.h>

#include <cstdio>

#include "base/text_file.hpp"
#include "command.hpp"
#include "ferrule/generation.hpp"
#include "ferrule/io.hpp"
#include "files.hpp"
#include "json_output.hpp"
#include "language/draft.hpp"
#include "language/flags.hpp"
#include "language/interruption.hpp"
#include "language/model_text.hpp"
#include "language/placement.hpp"
#include "language/sampling_flags.hpp"
#include "memory.hpp"
#include "speech/audio_flag.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

using language::Generation;
using language::StopReason;

/// The next line of standard input that is not blank, or nothing at its end.
std::optional<std::string> read_message(bool interactive) {
  for (int next = 0; next != EOF;) {
    if (interactive) tell("> ");
    std::string line;
    while ((next = std::getchar()) != EOF && next != '\n') {
      if (line.size() == kMaxTextBytes) {
        refuse("standard input: a line is longer than the limit of {} MiB", kMaxTextBytes >> 20);
      }
      line += static_cast<char>(next);
    }
    if (std::ferror(stdin) != 0) refuse("cannot read standard input");
    if (line.ends_with('\r')) line.pop_back();
    if (line.find_first_not_of(" \t") != line.npos) return line;
  }
  if (interactive) tell("\n");
  return std::nullopt;
}

const char* name_of(StopReason reason) {
  if (reason == StopReason::end_token) return "end_token";
  if (reason == StopReason::stop_string) return "stop_string";
  if (reason == StopReason::interrupted) return "interrupted";
  return reason == StopReason::max_tokens ? "max_tokens" : "context_full";
}

void print_as_json(const Generation& result) {
  print_json({{"prompt_tokens", result.prompt_tokens},
              {"tokens", result.tokens},
              {"text", result.text},
              {"prompt_tokens_per_second", result.prompt_tokens_per_second},
              {"tokens_per_second", result.tokens_per_second},
              {"stop_reason", name_of(result.stop_reason)},
              {"reused_tokens", result.reused_tokens},
              {"dropped_turns", result.dropped_turns},
              {"guesses", result.guesses},
              {"right_guesses", result.right_guesses}});
}

std::string at_rate(size_t tokens, double rate) {
  return counted(tokens, "token") + (rate > 0 ? fmt::format(" at {:.2f} tokens/s", rate) : "");
}

class Generate : public Command {
 public:
  std::string summary() const override { return "Continue a text with a language model, or chat"; }

  void declare(Options& options) override {
    declare_language_model(options, path_);
    prompt_.declare(options);
    audio_.declare(options);
    declare_adapter(options, loading_.adapter);
    declare_cache(options, loading_);
    declare_generation_settings(options, given_);
    options.model("--draft", draft_path_, "A small model with the same tokenizer, to guess ahead")
        .value_name = "MODEL";
    options.integer("--guesses", guesses_,
                    "The most guessed tokens that one pass checks (default: 11, or 0 if a GPU "
                    "makes the logits)",
                    {.min = 0, .max = 11});
    options.flag("--ignore-eos", settings_.ignore_eos, "Go on past end tokens");
    options.path("--save-logits", logits_path_,
                 "Save the logits after the prompt's last token, as .npy");
  }

  ExitStatus run(Invocation& invocation) override {
    const std::optional<std::string> prompt = prompt_.read();
    check(prompt);
    prepare_output(invocation.json());
    audio_.encode(invocation.context(), path_, loading_);
    language::Model model = language::Model::load(invocation.context(), path_, loading_);
    note_split(model);
    const Tokenizer tokenizer = Tokenizer::open(path_, loading_.adapter);
    configure(model);
    std::optional<language::Sequence> draft;
    if (!draft_path_.empty()) {
      settings_.draft = &draft.emplace(
          blame("--draft", [&] { return load_draft(model, tokenizer, draft_path_, loading_); }));
    }
    check_cache_fits(model, tokenizer, prompt);

    if (prompt_.chat()) {
      chat(model, tokenizer, prompt);
    } else {
      language::Sampler sampler(sampling_);
      finish(language::generate(model, tokenizer, tokenizer.encode(*prompt), sampler, settings_));
    }
    return ExitStatus::success;
  }

 private:
  void check(const std::optional<std::string>& prompt) const {
    if (!prompt && !prompt_.chat()) {
      refuse("give --prompt or --prompt-file, or --chat alone for a conversation");
    }
    if (prompt && prompt->empty()) refuse("the prompt is empty");
    if (!draft_path_.empty() && guesses_ == 0) refuse("--draft has no use with --guesses 0");
    require_language_model(path_);
    audio_.check(prompt_.chat());
  }

  void configure(const language::Model& model) {
    given_.chat = prompt_.chat();
    const language::GenerationConfig config = language::generation_config(model, given_);
    sampling_ = config.sampling;
    settings_.max_tokens = config.options.max_tokens;
    settings_.stop_strings = config.options.stop_strings;
    settings_.warm_up = true;
    if (guesses_ >= 0) settings_.guesses = guesses_;
    context_length_ = model.context_length();
    if (sampling_.temperature == 0 &&
        (given_.top_k > 1 || given_.top_p.value_or(1) < 1 || given_.min_p > 0)) {
      tell("note: --top-k, --top-p and --min-p have no effect without a --temperature\n");
    }
  }

  /// Only a single text with a limit is sure not to fill the context.
  void check_cache_fits(const language::Model& model, const Tokenizer& tokenizer,
                        const std::optional<std::string>& prompt) const {
    const int64_t tokens =
        prompt && !prompt_.has_messages() && settings_.max_tokens < context_length_
            ? audio_.tokens() + std::ssize(tokenizer.encode(*prompt)) + settings_.max_tokens
            : context_length_;
    check_fits_memory("the cache", model.cache_bytes(tokens), "give a smaller --context");
  }

  void prepare_output(bool json) {
    json_ = json;
    if (!json) settings_.on_text = print_model_text;
    if (logits_path_.empty()) return;
    check_replaceable("--save-logits", logits_path_, kLogitsFile);
    settings_.on_prompt_logits = [this](const Tensor& logits) { write_npy(logits_path_, logits); };
  }

  void chat(const language::Model& model, const Tokenizer& tokenizer,
            const std::optional<std::string>& prompt) {
    const language::ChatFormat format(tokenizer);
    const language::Chat start = prompt_.read_chat(format);
    language::Conversation conversation(model, tokenizer, format, start, sampling_);
    if (prompt) return reply(conversation, *prompt);
    if (!start.history.empty() && start.history.back().role != "assistant" &&
        start.history.back().role != "system") {
      if (audio_.given()) refuse("--audio needs a message to go with; add --prompt");
      return finish(conversation.reply_to({}, settings_));
    }
    if (!logits_path_.empty()) refuse("--save-logits needs --prompt or --prompt-file");
    converse(conversation);
  }

  void reply(language::Conversation& conversation, const std::string& text) {
    const size_t earlier = conversation.chat().history.size();
    finish(conversation.reply_to({audio_.message(text)}, settings_));
    // An interrupted message may not have become part of the chat.
    if (conversation.chat().history.size() > earlier) audio_.sent();
  }

  void converse(language::Conversation& conversation) {
    const bool interactive = isatty(STDIN_FILENO) != 0;
    if (interactive) {
      tell("chat: each line is a message; Ctrl-C stops an answer, and Ctrl-D ends the chat\n");
      settings_.interrupted = CatchInterrupt::happened;
    }
    bool is_empty = true;
    while (const std::optional<std::string> message = read_message(interactive)) {
      is_empty = false;
      std::optional<CatchInterrupt> catching;
      if (interactive) catching.emplace();
      try {
        reply(conversation, std::string(as_utf8("a line of standard input", *message)));
        settings_.warm_up = false;
      } catch (const InputError& error) {
        if (!interactive) throw;
        check_mapped_files();  // No later message would fare better.
        tell("not sent: {}\n", printable(error.what()));
      }
    }
    if (!interactive && is_empty) {
      refuse("standard input holds no message; give one on each line, or use --prompt");
    }
  }

  void finish(const Generation& result) const {
    if (json_) {
      print_as_json(result);
    } else {
      print_model_text("\n");
    }
    if (result.dropped_turns > 0) {
      tell("note: the context of {} was full, so the chat dropped {} from its start\n",
           counted(context_length_, "token"), counted(result.dropped_turns, "turn"));
    }
    if (result.stop_reason == StopReason::context_full) {
      tell("note: the context of {} is full; --context sets its size\n",
           counted(context_length_, "token"));
    }
    if (result.stop_reason == StopReason::max_tokens && !given_.max_tokens) {
      tell("note: the model's max_new_tokens ended the text; --max-tokens sets another limit\n");
    }
    if (result.stop_reason == StopReason::interrupted) tell("note: the answer was interrupted\n");
    if (settings_.draft != nullptr) {
      tell("guesses: {} of {} were right\n", result.right_guesses, result.guesses);
    }
    tell("prompt: {}; generated: {}\n",
         at_rate(result.prompt_tokens.size() - result.reused_tokens,
                 result.prompt_tokens_per_second),
         at_rate(result.tokens.size(), result.tokens_per_second));
  }

  std::string path_;
  std::string draft_path_;
  int64_t guesses_ = -1;
  PromptFlags prompt_{"--prompt", "--prompt-file"};
  AudioFlag audio_;
  language::ModelOptions loading_;
  language::GenerationSettings given_;
  language::SamplingOptions sampling_;
  language::GenerateOptions settings_;
  std::string logits_path_;
  bool json_ = false;
  int64_t context_length_ = 0;
};

}  // namespace

std::unique_ptr<Command> generate_command() { return std::make_unique<Generate>(); }

}  // namespace ferrule::cli
