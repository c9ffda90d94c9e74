#include "jobs/language.hpp"

#include <mutex>

#include "base/ranges.hpp"

FERRULE_CHOICE(ferrule::language::StopReason, "end_token", "max_tokens", "context_full",
               "stop_string", "interrupted");

namespace ferrule::python {
namespace {

using language::GenerateOptions;
using language::Generation;
using language::GenerationSettings;
using Prompt = std::variant<std::string, std::vector<Token>>;

/// The options of one call that are no part of its sampling.
struct Delivery {
  std::function<void(std::string_view)> on_text;
  std::function<bool()> interrupted;

  GenerateOptions added_to(GenerateOptions options) const {
    options.on_text = on_text;
    options.interrupted = interrupted;
    return options;
  }
};

struct Request : GenerationSettings, Delivery {
  bool ignore_eos = false;
};

Generation generate_text(const LanguageModel& self, const Prompt& prompt, const Request& request) {
  language::GenerationConfig config = generation_config(self.model, request);
  config.options.ignore_eos = request.ignore_eos;
  const auto* text = std::get_if<std::string>(&prompt);
  language::Sequence sequence(self.model);
  language::Sampler sampler(config.sampling);
  return generate(sequence, self.tokenizer,
                  text != nullptr ? self.tokenizer.encode(*text) : std::get<1>(prompt), sampler,
                  request.added_to(config.options));
}

template <class Scope, class Function, class... Arguments, class... Keys>
void define_sampling(Scope& scope, const char* name, Function function, const char* doc,
                     const std::tuple<Arguments...>& arguments, const Keys&... more) {
  using O = GenerationSettings;
  define_with(scope, name, function, doc, arguments, key("max_tokens", &O::max_tokens),
              key("temperature", &O::temperature), key("top_k", &O::top_k), key("top_p", &O::top_p),
              key("min_p", &O::min_p), key("repeat_penalty", &O::repeat_penalty),
              key("repeat_last_n", &O::repeat_last_n), key("seed", &O::seed),
              key("stop", &O::stop_strings),
              key("ignore_model_settings", &O::ignore_model_settings), more...);
}

void bind_tokenizer(nb::module_& module) {
  nb::class_<Tokenizer> type(module, "Tokenizer", "WordPiece, or byte-level or SentencePiece BPE.");
  define(
      type, "__init__",
      [](Tokenizer* self, const Path& path) {
        new (self) Tokenizer(Tokenizer::open(model_path(path, "tokenizer")));
      },
      "From a GGUF file, a Hugging Face folder or name, a tokenizer.json or a tekken.json.",
      "path"_a);
  define_with(
      type, "encode",
      +[](const Tokenizer& self, std::string_view text, const EncodeOptions& options) {
        return self.encode(text, options);
      },
      "The token ids of a text.", std::tuple("text"_a),
      key("add_special", &EncodeOptions::add_special),
      key("parse_special", &EncodeOptions::parse_special));
  define(
      type, "decode",
      [](const Tokenizer& self, const std::vector<Token>& tokens) { return self.decode(tokens); },
      "The text, without special tokens.", "tokens"_a);
  type.def("find", &Tokenizer::find, "spelling"_a, "A token by its exact spelling.")
      .def("__len__", &Tokenizer::size)
      .def("__repr__",
           [](const Tokenizer& self) {
             return nb::str("<Tokenizer of {} tokens>").format(self.size());
           })
      .def_prop_ro("end_tokens", &Tokenizer::end_tokens)
      .def_prop_ro("chat_template", &Tokenizer::chat_template);
}

void bind_model(nb::module_& module) {
  using O = InContext<language::ModelOptions>;
  nb::class_<LanguageModel> type(module, "LoadedModel",
                                 "A decoder over mapped weights, with its tokenizer.");
  define_with(
      type, "__init__",
      +[](LanguageModel* self, const Path& name, O options) {
        const std::string path = model_path(name);
        options.adapter = adapter_path(options.adapter);
        new (self) LanguageModel{language::Model::load(chosen(options.context), path, options),
                                 Tokenizer::open(path, options.adapter)};
      },
      "From a GGUF file, or a Hugging Face folder or name. A context of 0 is 4096 tokens at most.",
      std::tuple("path"_a), path_key("adapter", &language::ModelOptions::adapter),
      key("context_length", &O::context_length), key("cache_dtype", &O::cache_dtype),
      key("context", &O::context));
  define_sampling(
      type, "generate", generate_text,
      "Goes on from a text or from tokens. What is not given is as the model's files ask.",
      std::tuple("prompt"_a), key("ignore_eos", &Request::ignore_eos),
      key("on_text", &Delivery::on_text), key("interrupted", &Delivery::interrupted));
  type.def(
          "logits",
          [](const LanguageModel& self, const ArrayLike& tokens) {
            const Tensor ids = as_tensor(tokens, self.model.context());
            const Stoppable stoppable;
            return self.model.logits(is_integer(ids.dtype()) ? ids.cast(DType::i32) : ids);
          },
          "tokens"_a, "[count, vocabulary], which tapes record.")
      .def_ro("tokenizer", &LanguageModel::tokenizer, nb::rv_policy::copy)
      .def_prop_ro("path", [](const LanguageModel& self) { return Path(self.model.path()); })
      .def_prop_ro("family", [](const LanguageModel& self) { return self.model.family(); })
      .def_prop_ro("context_length",
                   [](const LanguageModel& self) { return self.model.context_length(); })
      .def_prop_ro("vocabulary_size",
                   [](const LanguageModel& self) { return self.model.vocabulary_size(); });
  show_fields(type, {"path", "family", "context_length"});
}

struct BoundConversation {
  /// Two threads must not feed one sequence.
  std::unique_lock<std::mutex> claim() {
    std::unique_lock lock(busy, std::try_to_lock);
    if (!lock) throw Error("the chat is still giving an answer; finish or close its stream first");
    return lock;
  }

  language::Conversation conversation;
  GenerateOptions options;
  std::mutex busy;
};

void bind_conversation(nb::module_& module) {
  struct Start : GenerationSettings {
    std::optional<std::string> system;
  };
  nb::class_<BoundConversation> type(module, "Conversation",
                                     "A chat, whose messages are given as JSON.");
  define_sampling(
      type, "__init__",
      +[](BoundConversation* self, const LanguageModel& from,
          const std::optional<std::string>& history,
          const std::map<std::string, std::string>& variables, Start start) {
        start.chat = true;
        const language::GenerationConfig config = generation_config(from.model, start);
        language::Chat chat = history ? language::Chat::from_json(*history) : language::Chat();
        chat.system = start.system;
        for (const auto& [name, json] : variables)
          chat.variables[name] = language::TemplateValue::from_json(json);
        new (self) BoundConversation{{from.model, from.tokenizer,
                                      language::ChatFormat(from.tokenizer), chat, config.sampling},
                                     config.options};
      },
      "Goes on from `history`.", std::tuple("model"_a, "history"_a.none(), "variables"_a),
      key("system", &Start::system));

  struct Turn : Delivery {
    std::optional<int64_t> max_tokens;
    std::vector<Tensor> audio;
  };
  define_with(
      type, "reply",
      +[](BoundConversation& self, const std::optional<std::string>& json, const Turn& turn) {
        const auto claimed = self.claim();
        std::vector<language::Message> messages;
        if (json) messages = language::Chat::from_json(*json).history;
        if (!messages.empty()) messages.back().audio = turn.audio;
        if (messages.empty() && !turn.audio.empty())
          throw InputError("audio needs a message to go with");
        GenerateOptions options = turn.added_to(self.options);
        options.max_tokens = turn.max_tokens.value_or(options.max_tokens);
        return self.conversation.reply_to(messages, options);
      },
      "Adds the messages and the model's answer.", std::tuple("messages"_a.none()),
      key("max_tokens", &Turn::max_tokens), key("audio", &Turn::audio),
      key("on_text", &Delivery::on_text), key("interrupted", &Delivery::interrupted));
  type.def(
      "history",
      [](BoundConversation& self) {
        const auto claimed = self.claim();
        const language::Chat& chat = self.conversation.chat();
        std::vector<language::Message> messages = chat.history;
        for (size_t turn = 0; turn < chat.messages.size(); ++turn) {
          messages.push_back({turn % 2 == 0 ? "user" : "assistant", chat.messages[turn]});
        }
        return map_to_vector(messages, [](const language::Message& message) {
          std::map<std::string, std::string> fields{
              {"role", language::TemplateValue(message.role).json()}};
          if (message.content) fields["content"] = language::TemplateValue(*message.content).json();
          for (const auto& [name, value] : message.fields) fields[name] = value.json();
          return fields;
        });
      },
      "The fields of each message, as JSON.");
}

}  // namespace

void bind_language(nb::module_ module) {
  using G = Generation;
  record<G>(module, "Generation", "A text that a model wrote.", key("text", &G::text),
            key("tokens", &G::tokens), key("prompt_tokens", &G::prompt_tokens),
            key("stop_reason", &G::stop_reason), key("dropped_turns", &G::dropped_turns),
            key("prompt_tokens_per_second", &G::prompt_tokens_per_second),
            key("tokens_per_second", &G::tokens_per_second))
      .def("__str__", [](const G& self) { return self.text; });
  bind_tokenizer(module);
  bind_model(module);
  bind_conversation(module);
}

}  // namespace ferrule::python
