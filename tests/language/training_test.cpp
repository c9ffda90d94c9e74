// The loss and its gradients against PEFT's, which make_gradients.py wrote, and the data's labels.

#include "edited_model.hpp"
#include "ferrule/finetune.hpp"

using namespace ferrule;
using language::Example;
using language::Model;
using test::language_file;

namespace training_test {

Example fixture_example(const Context& context, const std::string& family) {
  Example example{
      read_npy(context, language_file("fixtures/" + family + ".tokens.npy")).to_vector<Token>()};
  example.counted.resize(3, false);
  example.counted.resize(example.tokens.size(), true);
  return example;
}

void check_gradients(const Context& context, const std::string& family, const std::string& ending) {
  BOOST_TEST_CONTEXT(family << ending) {
    const Model model = Model::load(context, language_file("fixtures/" + family + ending));
    const language::Adapter adapter(model, {.rank = 1});
    const TensorFile peft =
        read_safetensors(context, language_file("gradients/" + family + ".safetensors"));
    const auto stored = [&](const std::string& name, int64_t part) {
      return squeeze(peft.tensor(name).slice(0, part, part + 1), 0);
    };
    BOOST_TEST(adapter.named_parameters().size() == peft.entries().size() - 1);
    for (const auto& [name, parameter] : adapter.named_parameters())
      parameter.assign(stored(name, 0));

    const Example example = fixture_example(context, family);
    const Tensor tokens = context.from_data({std::ssize(example.tokens)}, example.tokens);
    const Tape tape;
    // Two copies in one pass must not see each other.
    for (const Tensor& mean :
         {loss(model, {example, example}),
          cross_entropy(model.logits(tokens).slice(0, 2, -1), tokens.slice(0, 3, 1000))}) {
      CHECK_VALUES(mean, {peft.tensor("loss").item()}, 1e-5);
      const Gradients gradients = tape.gradients(mean);
      for (const auto& [name, parameter] : adapter.named_parameters()) {
        BOOST_TEST_INFO(name);
        const double largest = amax(abs(stored(name, 1).detach())).item();
        BOOST_TEST(test::largest_difference(gradients[parameter], stored(name, 1)) <
                   2e-5 * largest);
      }
    }
  }
}

Tokenizer chat_tokenizer() { return Tokenizer::open(language_file("fixtures/llama3")); }

/// With each run of counted tokens in braces.
std::vector<std::string> marked(const std::vector<Example>& examples) {
  const Tokenizer tokenizer = chat_tokenizer();
  std::vector<std::string> texts;
  for (const Example& example : examples) {
    std::string& text = texts.emplace_back();
    for (size_t index = 0; index < example.tokens.size(); ++index) {
      const Token token = example.tokens[index];
      if (index > 0 && example.counted[index] != example.counted[index - 1]) {
        text += example.counted[index] ? "{" : "}";
      }
      text += token < 4 ? "<" + std::to_string(token) + ">" : tokenizer.decode({&token, 1});
    }
    if (example.counted.back()) text += "}";
  }
  return texts;
}

void check_marked(const std::vector<Example>& examples, const std::vector<std::string>& wanted) {
  BOOST_TEST(marked(examples) == wanted, boost::test_tools::per_element());
}

std::vector<Example> with_template(const std::string& jinja) {
  return chat_examples(chat_tokenizer(), language::ChatFormat(jinja),
                       {.system = "S", .messages = {"a", "b", "c", "d"}});
}

std::vector<Example> read(const std::string& text, const std::string& name = "data.jsonl") {
  const test::TempDir folder;
  return language::read_examples(chat_tokenizer(), folder.write(name, text),
                                 {.longest_chat = 60, .longest_text = 4});
}

std::string chat_line(const std::string& answer, const std::string& role = "assistant") {
  return R"({"messages": [{"role": "user", "content": "q"}, {"role": ")" + role +
         R"(", "content": ")" + answer + "\"}]}\n";
}

}  // namespace training_test

BOOST_AUTO_TEST_SUITE(training_test)

BOOST_AUTO_TEST_CASE(each_family_gives_the_gradients_of_peft) {
  const Context highway = test::context("highway");
  for (const char* family : {"apertus", "gemma2", "gemma3", "llama3", "llama_biases", "ministral",
                             "ministral3", "mistral", "qwen2", "qwen3", "smollm3"}) {
    for (const char* ending : {"", ".gguf"}) check_gradients(highway, family, ending);
  }
  check_gradients(highway, "mistral3", "");
  check_gradients(test::context("reference"), "gemma2", ".gguf");
}

BOOST_AUTO_TEST_CASE(the_loss_joins_pieces_of_a_large_vocabulary) {
  const Context context = test::context("highway");
  const test::EditedFolder folder{"fixtures/gemma2"};
  const std::string weights = folder.path() + "/model.safetensors";
  const TensorFile file = read_safetensors(context, weights);
  std::vector<NamedTensor> tensors;
  for (const TensorFile::Entry& entry : file.entries()) {
    const bool is_table = entry.name.ends_with("embed_tokens.weight");
    tensors.push_back(
        {entry.name, is_table ? context.random({9000, entry.shape[1]}, Distribution::normal(0, 1))
                              : file.tensor(entry.name)});
  }
  write_safetensors(weights, tensors);
  folder.replace("config.json", "\n}", R"(, "vocab_size": 9000})");
  const Model model = Model::load(context, folder.path());
  const Parameter trained = language::Adapter(model).parameters().at(1);

  const Tensor tokens = cast(context.random({101}, Distribution::uniform(0, 9000)), DType::i32);
  const Example example{tokens.to_vector<Token>(), std::vector(101, true)};
  const Tape tape;
  const Tensor in_pieces = loss(model, {example, example, example});
  const Tensor whole =
      cross_entropy(model.logits(tokens.slice(0, 0, 100)), tokens.slice(0, 1, 101));
  CHECK_VALUES(in_pieces, {whole.item()}, 1e-5);
  BOOST_TEST(test::largest_difference(tape.gradients(in_pieces)[trained],
                                      tape.gradients(whole)[trained]) < 1e-5);
}

BOOST_AUTO_TEST_CASE(evaluation_follows_an_adapter_of_the_output) {
  const Context context = test::context("highway");
  const Model model = Model::load(context, language_file("fixtures/qwen3"),
                                  {.adapter = language_file("adapters/output")});
  const Example example = fixture_example(context, "qwen3");
  const Tensor tokens = context.from_data({std::ssize(example.tokens)}, example.tokens);
  const float wanted =
      cross_entropy(model.logits(tokens).slice(0, 2, -1), tokens.slice(0, 3, 1000)).item();
  BOOST_TEST(evaluate(model, {example}).loss == wanted, boost::test_tools::tolerance(1e-5));
  CHECK_ERROR(InputError, language::Adapter{model}, "can be trained further");
}

BOOST_AUTO_TEST_CASE(a_stopped_run_resumes_to_the_same_adapter) {
  const test::TempDir folder;
  std::string lines;
  for (int number = 0; number < 11; ++number) lines += chat_line(std::to_string(number * 37));
  const std::string data = folder.write("data.jsonl", lines);
  const auto run = [&](const char* name, int64_t stop) {
    const auto on_step = [=](const language::FinetuneStep& step) {
      if (step.step == stop) throw InputError("stopped");
    };
    return language::finetune(test::context("highway"), language_file("fixtures/llama3.gguf"), data,
                              folder.path() / name, {.steps = 9, .resume = true},
                              {.on_step = on_step});
  };
  const language::FinetuneResult whole = run("whole", 0);
  for (const int64_t stop : {2, 6}) CHECK_ERROR(InputError, run("parts", stop), "stopped");
  // Step 2 is not run again.
  const language::FinetuneResult parts = run("parts", 2);
  BOOST_CHECK(parts.loss_before == whole.loss_before && parts.loss_after == whole.loss_after);
  BOOST_CHECK(test::read_file(folder.path() / "parts/adapter_model.safetensors") ==
              test::read_file(folder.path() / "whole/adapter_model.safetensors"));
  CHECK_ERROR(InputError, run("parts", 0), "no run to resume");
}

BOOST_AUTO_TEST_CASE(a_folder_takes_one_run_at_a_time) {
  const test::TempDir folder;
  const std::string data = folder.write("data.jsonl", chat_line("1"));
  const auto run = [&](const char* name, const language::FinetuneCallbacks& callbacks) {
    language::finetune(test::context("highway"), language_file("fixtures/llama3.gguf"), data,
                       folder.path() / name, {.steps = 1, .checkpoint_seconds = 0}, callbacks);
  };
  const auto start_others = [&](const language::FinetuneStep& /*step*/) {
    CHECK_ERROR(InputError, run("./lora/", {}), "another run is writing it");
    BOOST_TEST(exists(folder.path() / "lora/checkpoint.safetensors"));
    run("other", {});
  };
  run("lora", {.on_step = start_others});
  BOOST_TEST(exists(folder.path() / "other/adapter_model.safetensors"));
  run("lora", {});
}

BOOST_AUTO_TEST_CASE(the_assistants_turns_count_through_their_end_tokens) {
  check_marked(with_template("{% for m in messages %}<|im_start|>{{ m.role[0] }}:{{ m.content "
                             "}}<|im_end|>;{% endfor %}"
                             "{% if add_generation_prompt %}<|im_start|>a:{% endif %}"),
               {"<1>s:S<2>;<1>u:a<2>;<1>a:{b<2>};<1>u:c<2>;<1>a:{d<2>}"});
  // As in Qwen 3, the last answer alone has its thoughts.
  check_marked(
      with_template(
          "{% for m in messages %}{{ m.role[0] }}:{% if loop.last and m.role == 'assistant' %}?{% "
          "endif %}"
          "{{ m.content }}<|im_end|>{% endfor %}{% if add_generation_prompt %}a:{% endif %}"),
      {"s:S<2>u:a<2>a:{?b<2>}", "s:S<2>u:a<2>a:b<2>u:c<2>a:{?d<2>}"});
  // As in older Mistral, the system prompt joins a user's message that ends the chat.
  check_marked(
      with_template(
          "{% for m in messages[1:] %}{% if loop.last and m.role == 'user' %}S\n{% endif %}"
          "{{ m.content }}{{ '/' if m.role == 'user' else '<|im_end|>' }}{% endfor %}"),
      {"S\na/{b<2>}", "a/b<2>S\nc/{d<2>}"});
}

BOOST_AUTO_TEST_CASE(files_as_people_save_them_give_the_same_examples) {
  const std::string chat = "<1>user\nq<2>\n<1>assistant\n{<|im_end|><2>}";
  std::string windows = chat_line("<|im_end|>");
  windows.insert(windows.size() - 1, "\r");
  const std::vector<Example> examples =
      read("\uFEFF" + windows + " \r\n" + R"({"text": "abcde", "id": 7})");
  check_marked(examples, {chat, "a{bcd}", "d{e<2>}"});
  BOOST_TEST(examples.back().line == 3);
  check_marked(read("{a\r\nb", "notes.txt"), {"{{a\nb}"});
  const std::string parts =
      R"({"messages": [{"role": "assistant", "content": [{"type": "text", "text": "a"}, {"text": "b"}]}]})";
  check_marked(read(parts, "data.jsonl.txt"), {"<1>assistant\n{ab<2>}"});
}

BOOST_AUTO_TEST_CASE(what_a_template_would_drop_or_quote_again_is_not_learned) {
  const auto label = [](const char* jinja, const std::string& members) {
    return chat_examples(chat_tokenizer(), language::ChatFormat(jinja),
                         language::Chat::from_json(R"([{"role": "assistant", )" + members + "}]"));
  };
  const std::string call =
      R"("content": null, "tool_calls": [{"function": {"arguments": "{\"n\": 1}"}}])";
  check_marked(label(":{% for m in messages if m.tool_calls %}{{ "
                     "m.tool_calls[0].function.arguments | tojson }}{% endfor %}"
                     "{{ messages[0].content }}<|im_end|>",
                     call),
               {R"(:{{"n": 1}<2>})"});
  const char* forgetful = ":{{ messages[0].content.split('</think>')[-1] }}<|im_end|>";
  CHECK_ERROR(InputError, label(forgetful, call), "leaves out its tool calls");
  CHECK_ERROR(InputError, label(forgetful, R"("content": "<think>a</think>b")"),
              "leaves out some of its content");
  CHECK_ERROR(InputError, label(forgetful, R"("content": 4)"), "must be a string");
}

BOOST_AUTO_TEST_CASE(a_line_that_cannot_be_learned_is_named) {
  const auto check = [](const std::string& second_line, const char* cause) {
    CHECK_ERROR(InputError, read(chat_line("a") + second_line), "data.jsonl: line 2: ");
    CHECK_ERROR(InputError, read(chat_line("a") + second_line), cause);
  };
  check("{\"text\": \"cut", "not one JSON object");
  check(R"({"prompt": "a"})", R"(but its keys are "prompt")");
  check("[{", "one whole JSON object");
  check(R"({"text": 5})", "must be a string");
  check(R"({"text": ""})", "is empty");
  check(chat_line("a", "user"), "no assistant turn");
  check(chat_line("a", "asistant"), R"(did you mean "assistant")");
  check(R"({"messages": [{"role": "assistant", "contents": "a"}]})", R"(no "content")");
  check(chat_line(std::string(60, 'x')), "the context holds 60");
  CHECK_ERROR(InputError, read(" \n"), "holds no text");
}

BOOST_AUTO_TEST_SUITE_END()
