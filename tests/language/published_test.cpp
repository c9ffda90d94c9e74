// Models as other programs save them. published/README.md says where its values come from.

#include "edited_model.hpp"
#include "ferrule/generation.hpp"

using namespace ferrule;
using language::Model;
using test::EditedFolder;
using test::EditedGguf;
using test::error_against_fixture;
using test::language_file;
using test::largest_difference;
using test::last_logits;

namespace published_test {

constexpr double kTolerance = 1e-4;

std::vector<Token> greedy_tokens(const std::string& path, int64_t count) {
  Model model = Model::load(test::context("highway"), path, {.cache_dtype = DType::f32});
  const Tokenizer tokenizer = Tokenizer::open(path);
  language::Sampler sampler({.temperature = 0});
  const std::vector<Token> prompt =
      tokenizer.encode("the quick brown fox jumps over the lazy dog, twice.");
  return language::generate(model, tokenizer, prompt, sampler, {.max_tokens = count}).tokens;
}

/// Gemma 3 as Ollama writes those from 4B up.
void drop_gemma_scaling(EditedGguf& file) {
  file.erase("rope.scaling.type").erase("rope.scaling.factor");
  file.rename("rope.freq_base", "rope.global.freq_base");
  file.rename("rope.freq_base_swa", "rope.local.freq_base");
}

double gemma_distance(EditedGguf& first, EditedGguf& second) {
  return largest_difference(last_logits(first.path(), "gemma3"),
                            last_logits(second.path(), "gemma3"));
}

}  // namespace published_test

BOOST_AUTO_TEST_SUITE(published_test)

BOOST_AUTO_TEST_CASE(a_text_ends_at_an_end_token_that_the_file_does_not_name) {
  BOOST_TEST(greedy_tokens(language_file("published/ends-with-s.gguf"), 8) == std::vector{2});
}

BOOST_AUTO_TEST_CASE(an_end_id_past_the_vocabulary_is_harmless) {
  BOOST_TEST(greedy_tokens(language_file("published/stale-end-id"), 1) == std::vector{203});
}

BOOST_AUTO_TEST_CASE(an_adapter_beside_the_weights_applies) {
  const EditedFolder folder{"published/stale-end-id", "published/adapter"};
  BOOST_TEST(greedy_tokens(folder.path(), 1) == std::vector{143});
}

BOOST_AUTO_TEST_CASE(tied_weights_may_be_stored_as_the_output_alone) {
  BOOST_TEST(greedy_tokens(language_file("published/tied-only-lm-head"), 1) == std::vector{72});
  const EditedFolder folder{"fixtures/mistral3"};
  folder.rename("model.embed_tokens", "lm_head");
  BOOST_TEST(error_against_fixture(folder.path(), "mistral3") < kTolerance);
}

BOOST_AUTO_TEST_CASE(files_with_unusual_keys_run) {
  for (const auto& [name, first] : std::map<std::string, Token>{{"no-pre", 76},
                                                                {"pre-pixtral", 242},
                                                                {"ollama-create-llama", 49},
                                                                {"ollama-gemma3-1b", 52}}) {
    BOOST_TEST_INFO_SCOPE(name);
    BOOST_TEST(greedy_tokens(language_file("published/" + name + ".gguf"), 1) ==
               std::vector{first});
  }
}

BOOST_AUTO_TEST_CASE(tensors_may_have_any_prefix_that_transformers_takes) {
  for (const char* name : {"apertus", "qwen3"}) {
    for (const char* prefix :
         {"", "model.model.", "language_model.model.", "model.language_model."}) {
      BOOST_TEST_INFO_SCOPE(name << " under " << prefix);
      const EditedFolder folder{std::string("fixtures/") + name};
      folder.rename("model.", prefix);
      folder.rename("lm_head.", "model.lm_head.");
      BOOST_TEST(error_against_fixture(folder.path(), name) < kTolerance);
    }
  }
  const EditedFolder newer{"fixtures/mistral3"};
  newer.rename("language_model.model.", "model.language_model.");
  newer.rename("vision_tower.", "model.vision_tower.");
  BOOST_TEST(error_against_fixture(newer.path(), "mistral3") < kTolerance);

  const EditedFolder twice{"fixtures/qwen3"};
  twice.rename("model.layers.1.", "layers.0.");
  CHECK_ERROR(InputError, last_logits(twice.path(), "qwen3"), "two tensors are named");
}

BOOST_AUTO_TEST_CASE(ministral_may_go_by_its_own_type) {
  const EditedFolder folder{"fixtures/ministral"};
  folder.replace("config.json", R"("mistral")", R"("ministral")");
  BOOST_TEST(error_against_fixture(folder.path(), "ministral") < kTolerance);
}

BOOST_AUTO_TEST_CASE(yarn_extends_the_context) {
  for (const char* name : {"fixtures/yarn_attn_factor", "fixtures/yarn_attn_factor.gguf"}) {
    BOOST_TEST(Model::load(test::context(), language_file(name)).context_length() == 128);
    CHECK_ERROR(InputError,
                Model::load(test::context(), language_file(name), {.context_length = 129}),
                "maximum of 128");
  }
}

BOOST_AUTO_TEST_CASE(yarns_attention_factor_scales_the_rope) {
  // transformers takes the factor itself, and llama.cpp a multiple of 1 + ln(4) / 10.
  const EditedFolder folder{"fixtures/yarn_attn_factor"};
  folder.replace("config.json", R"("attn_factor")", R"("attention_factor": 1.0, "attn_factor")");
  EditedGguf file("yarn_attn_factor");
  file.set("rope.scaling.attn_factor", 1 / (1 + (std::log(4) / 10)));
  BOOST_TEST(largest_difference(last_logits(folder.path(), "yarn_attn_factor"),
                                last_logits(file.path(), "yarn_attn_factor")) < kTolerance);
  BOOST_TEST(error_against_fixture(file.path(), "yarn_attn_factor") > 0.01);
}

BOOST_AUTO_TEST_CASE(ollamas_large_gemma3_has_its_rope_scaled_and_its_vision_left_out) {
  EditedGguf file("gemma3");
  drop_gemma_scaling(file);
  BOOST_TEST(error_against_fixture(file.path(), "gemma3") > 1e-3);  // as for 1B
  file.set("context_length", 131072).set("vision.block_count", 1).set("mm.tokens_per_image", 256);
  const Tensor ones = test::context().ones({4, 4});
  file.add_tensor("v.blk.0.attn_q.weight", ones).add_tensor("mm.mm_input_projection.weight", ones);
  BOOST_TEST(error_against_fixture(file.path(), "gemma3") < kTolerance);

  EditedGguf usual("gemma3");
  EditedGguf early("gemma3");
  drop_gemma_scaling(early);
  BOOST_TEST(gemma_distance(early.with_layers(34), usual.with_layers(34)) == 0);
}

BOOST_AUTO_TEST_CASE(ollamas_gemma3_keys_have_their_meanings) {
  EditedGguf usual("gemma3");
  usual.set("attention.layer_norm_rms_epsilon", 1e-6).set("rope.freq_base_swa", 30);
  EditedGguf ollamas("gemma3");
  ollamas.erase("attention.layer_norm_rms_epsilon").erase("rope.freq_base_swa");
  BOOST_TEST(gemma_distance(ollamas, usual) > 0.01);
  BOOST_TEST(gemma_distance(ollamas.set("rope.local.freq_base", 30), usual) < kTolerance);
  ollamas.with_layers(26).set("final_logit_softcapping", 30);
  BOOST_TEST(gemma_distance(ollamas, usual.with_layers(26)) < kTolerance);
}

BOOST_AUTO_TEST_CASE(ollamas_llama_has_rope_over_whole_heads) {
  EditedGguf file("llama_biases");
  file.set("rope.dimension_count", 8);
  CHECK_ERROR(InputError, last_logits(file.path(), "llama_biases"), "rope.dimension_count");
  file.set("attention.head_dim", 10);
  BOOST_TEST(error_against_fixture(file.path(), "llama_biases") < kTolerance);
}

BOOST_AUTO_TEST_CASE(ollamas_mistral3_has_its_own_keys) {
  EditedGguf file("ministral3");
  file.rename("rope.scaling.yarn_beta_fast", "rope.scaling.beta_fast")
      .rename("rope.scaling.yarn_beta_slow", "rope.scaling.beta_slow")
      .rename("rope.scaling.yarn_log_multiplier", "rope.scaling.mscale_all_dim")
      .rename("attention.temperature_scale", "rope.scaling_beta")
      .set("rope.scaling.mscale", 1)
      .set("image_token_index", 10)
      .set("spatial_merge_size", 2);
  BOOST_TEST(error_against_fixture(file.path(), "ministral3") < kTolerance);

  // Mistral Small has no scaling, which Ollama writes like this.
  EditedGguf plain("mistral");
  plain.set("rope.scaling.type", "").set("rope.scaling.factor", 0).set("rope.scaling.beta_fast", 0);
  BOOST_TEST(error_against_fixture(plain.path(), "mistral") < kTolerance);
}

BOOST_AUTO_TEST_SUITE_END()
