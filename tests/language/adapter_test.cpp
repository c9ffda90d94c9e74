// LoRA adapters against PEFT's logits, which make_adapters.py wrote.

#include "edited_model.hpp"

using namespace ferrule;
using language::Model;
using test::EditedFolder;
using test::language_file;

namespace adapter_test {

constexpr double kTolerance = 1e-4;
constexpr const char* kConfig = "adapter_config.json";
constexpr const char* kWeights = "adapter_model.safetensors";

double error_of(const std::string& model, const std::string& adapter) {
  const std::string base = std::filesystem::path(model).stem();
  return test::error_against(test::last_logits(language_file("fixtures/" + model), base,
                                               language_file("adapters/" + adapter)),
                             "adapters/" + adapter);
}

Model load_with(const std::string& adapter, const std::string& model = "llama_biases") {
  return Model::load(test::context(), language_file("fixtures/" + model), {.adapter = adapter});
}

/// Of two members with one key, the last counts.
Model load_with_option(const std::string& option) {
  const EditedFolder adapter{"adapters/all_linear"};
  adapter.replace(kConfig, "\n}", ", " + option + "}");
  return load_with(adapter.path());
}

}  // namespace adapter_test

BOOST_AUTO_TEST_SUITE(adapter_test)

BOOST_AUTO_TEST_CASE(logits_equal_those_of_peft) {
  // Only Qwen's GGUF file keeps the order of its queries' and keys' rows.
  for (const std::string ending : {"", ".gguf"}) {
    BOOST_TEST(error_of("llama_biases" + ending, "all_linear") < kTolerance);
    BOOST_TEST(error_of("smollm3" + ending, "patterns") < kTolerance);
    BOOST_TEST(error_of("qwen3" + ending, "output") < kTolerance);
  }
  BOOST_TEST(error_of("mistral3", "vision") < kTolerance);
}

BOOST_AUTO_TEST_CASE(tables_that_were_trained_whole_replace_the_models) {
  for (const char* model : {"qwen3", "qwen3.gguf"}) {
    for (const char* adapter : {"saved_both", "saved_output", "saved_embeddings", "saved_tied"}) {
      BOOST_TEST(error_of(model, adapter) < kTolerance, model << " with " << adapter);
    }
  }
  CHECK_ERROR(InputError, load_with_option(R"("modules_to_save": ["lm_head"])"),
              R"("lm_head.weight" is missing)");
}

BOOST_AUTO_TEST_CASE(a_given_adapter_replaces_that_of_the_folder) {
  const EditedFolder model{"fixtures/llama_biases", "adapters/all_linear"};
  const auto error_with = [&](const std::string& adapter) {
    return test::error_against(test::last_logits(model.path(), "llama_biases", adapter),
                               "adapters/all_linear");
  };
  BOOST_TEST(error_with({}) < kTolerance);
  BOOST_TEST(error_with(model.path()) < kTolerance);
  model.replace(kConfig, R"("lora_alpha": 3)", R"("lora_alpha": 30)");
  BOOST_TEST(error_with({}) > 0.1);
  BOOST_TEST(error_with(language_file("adapters/all_linear")) < kTolerance);
}

BOOST_AUTO_TEST_CASE(an_adapter_stays_mapped_and_frozen_and_is_planned) {
  const std::string path = language_file("fixtures/llama_biases.gguf");
  const language::ModelOptions options{.adapter = language_file("adapters/all_linear")};
  const Context context = test::context("highway");
  const Model model = Model::load(context, path, options);
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0U);
  BOOST_TEST(model.network().parameter("blk.1.attn_q.lora_B.weight").trainable_blocks().empty());

  // Rank 2 times the inputs and outputs of q, k, v, o, gate, up and down, in two layers.
  constexpr int64_t kAdded = int64_t{2} * 2 * (72 + 52 + 52 + 72 + (3 * 72));
  const language::ModelPlan plain = language::plan(path);
  const language::ModelPlan adapted = language::plan(path, options);
  BOOST_TEST(adapted.parameters - plain.parameters == kAdded);
  BOOST_TEST(adapted.weight_bytes - plain.weight_bytes == size_t{4} * kAdded);
}

BOOST_AUTO_TEST_CASE(options_that_are_not_run_are_named) {
  for (const std::string option :
       {R"("peft_type": "IA3")", R"("task_type": "SEQ_CLS")", R"("use_dora": true)",
        R"("bias": "all")", R"("lora_bias": true)", R"("modules_to_save": ["norm"])",
        R"("init_lora_weights": "pissa")", R"("layer_replication": [[0, 1]])",
        R"("trainable_token_indices": [3])", R"("alora_invocation_tokens": [1, 2])",
        R"("target_parameters": ["up_proj.weight"])", R"("target_modules": ["embed_tokens"])",
        R"("next_years_option": 2)", R"("r": 0)", R"("lora_alpha": "3")", R"("use_rslora": 1)",
        R"("rank_pattern": {"q_proj": 1.5})", R"("layers_to_transform": ["a"])"}) {
    CHECK_ERROR(InputError, load_with_option(option),
                "adapter_config.json: the option " + option.substr(0, option.find(':')));
  }
  CHECK_ERROR(InputError, load_with_option(R"("target_modules": "(q")"),
              "target_modules: \"(q\" is not a valid regular expression");
  CHECK_ERROR(InputError, load_with_option(R"("alpha_pattern": {"(.*.*)*(.*.*)*[0-9]": 1})"),
              "backtracks too much");
}

BOOST_AUTO_TEST_CASE(an_adapter_must_fit_its_config_and_its_model) {
  CHECK_ERROR(InputError, load_with_option(R"("r": 4)"),
              "is [2, 32], but the model's settings make it [4, 32]");
  CHECK_ERROR(InputError, load_with_option(R"("target_modules": ["q_proj"])"), "is unused");
  CHECK_ERROR(InputError, load_with_option(R"("target_modules": ["c_attn"])"),
              "names none of the model's projections");
  CHECK_ERROR(InputError, load_with(language_file("adapters/all_linear"), "qwen3.gguf"),
              "were made for this model");
  const EditedFolder dora{"adapters/all_linear"};
  dora.rename("0.mlp.up_proj.lora_B.weight", "0.mlp.up_proj.lora_magnitude_vector", kWeights);
  CHECK_ERROR(InputError, load_with(dora.path()),
              "up_proj.lora_B.weight\" is missing; the tensor "
              "\"model.layers.0.mlp.up_proj.lora_magnitude_vector\" is unused");
}

BOOST_AUTO_TEST_CASE(other_things_than_adapters_are_explained) {
  const EditedFolder adapter{"adapters/all_linear"};
  CHECK_ERROR(InputError, Model::load(test::context(), adapter.path()), "holds only an adapter");
  CHECK_ERROR(InputError, load_with(adapter.path() + "/" + kWeights), "must be a folder with an");
  std::filesystem::rename(adapter.path() + "/" + kWeights, adapter.path() + "/adapter_model.bin");
  CHECK_ERROR(InputError, load_with(adapter.path()), "a Python pickle");
}

BOOST_AUTO_TEST_SUITE_END()
