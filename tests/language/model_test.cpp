#include <sys/stat.h>

#include <boost/test/unit_test.hpp>

#include "ferrule/language_model.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace ferrule::language {
namespace model_test {

using Logits = Model::Logits;
const ModelOptions kExact{.cache_dtype = DType::f32};

std::string fixture(const std::string& name) {
  return test::source_dir() / "tests/language/fixtures" / name;
}

std::vector<double> values_of(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector();
  return {values.begin(), values.end()};
}

/// A fixture's model and tokens, and the logits that transformers gives them.
struct Sample {
  explicit Sample(const std::string& name, const ModelOptions& options = kExact)
      : model(Model::load(context, fixture(name), options)),
        tokens(read_npy(context, fixture(name + ".tokens.npy"))),
        logits(read_npy(context, fixture(name + ".logits.npy"))) {}

  std::vector<double> logits_at(int64_t position) const {
    return values_of(logits.slice(0, position, position + 1));
  }

  Context context = test::context("highway");
  Model model;
  Tensor tokens;
  Tensor logits;
};

/// A copy of a fixture in which a piece of text is replaced.
class Edited {
 public:
  Edited(const std::string& name, const std::string& from, const std::string& to) {
    const bool is_folder = !name.ends_with(".gguf");
    std::string bytes = test::read_file(fixture(is_folder ? name + "/config.json" : name));
    BOOST_REQUIRE_MESSAGE(bytes.find(from) != std::string::npos, name << " lacks " << from);
    for (size_t at = bytes.find(from); at != std::string::npos;
         at = bytes.find(from, at + to.size())) {
      bytes.replace(at, from.size(), to);
    }
    path_ = folder_.write(is_folder ? "config.json" : name, bytes);
    if (!is_folder) return;
    folder_.write("model.safetensors", test::read_file(fixture(name + "/model.safetensors")));
    path_ = folder_.path();
  }
  /// With one more setting in its config.
  Edited(const std::string& name, const std::string& setting)
      : Edited(name, R"("model_type")", setting + R"(, "model_type")") {}

  Model load() const { return Model::load(test::context("highway"), path_, kExact); }

 private:
  test::TempDir folder_;
  std::string path_;
};

}  // namespace model_test

BOOST_AUTO_TEST_SUITE(model_test)

BOOST_AUTO_TEST_CASE(cached_decoding_equals_a_full_pass) {
  for (const std::string name : {"apertus", "gemma2", "gemma3", "llama3", "mistral", "qwen2"}) {
    BOOST_TEST_CONTEXT(name) {
      Sample sample(name);
      CHECK_VALUES(sample.model.feed(sample.tokens.slice(0, 0, 9)), sample.logits_at(8), 1e-4);
      CHECK_VALUES(sample.model.feed(sample.tokens.slice(0, 9, 22)), sample.logits_at(21), 1e-4);
      for (int64_t position = 22; position < 40; ++position) {
        CHECK_VALUES(sample.model.feed(sample.tokens.slice(0, position, position + 1)),
                     sample.logits_at(position), 1e-4);
      }
      BOOST_TEST(sample.model.position() == 40);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_prompt_of_several_batches_gives_its_last_logits) {
  Sample sample("mistral");
  const int64_t count = sample.tokens.shape(0);
  BOOST_REQUIRE(count > 512);
  CHECK_VALUES(sample.model.feed(sample.tokens), sample.logits_at(count - 1), 1e-4);
}

BOOST_AUTO_TEST_CASE(the_f16_cache_is_close) {
  Sample sample("qwen3", {});
  CHECK_VALUES(sample.model.feed(sample.tokens, Logits::all), values_of(sample.logits), 1e-2);
}

BOOST_AUTO_TEST_CASE(embeddings_stand_in_for_tokens) {
  Sample sample("gemma2");
  const Tensor embeddings = sample.model.embed(sample.tokens);
  CHECK_VALUES(sample.model.feed_embeddings(embeddings, Logits::all), values_of(sample.logits),
               1e-4);
  CHECK_ERROR(InputError, sample.model.feed_embeddings(embeddings.slice(1, 0, 3)),
              "must be f32 [count, 16]");
}

BOOST_AUTO_TEST_CASE(rewinding_forgets_later_tokens) {
  Sample sample("gemma3");
  sample.model.feed(sample.tokens.slice(0, 0, 12));
  sample.model.feed(sample.tokens.slice(0, 0, 30));
  sample.model.rewind_to(12);
  CHECK_VALUES(sample.model.feed(sample.tokens.slice(0, 12, 15)), sample.logits_at(14), 1e-4);
  CHECK_ERROR(InputError, sample.model.rewind_to(16), "the cache holds 15");
  CHECK_ERROR(InputError, sample.model.rewind_to(-1), "cannot rewind to -1");
}

BOOST_AUTO_TEST_CASE(bad_tokens_leave_the_cache_alone) {
  Sample sample("qwen3", {.context_length = 10, .cache_dtype = DType::f32});
  Model& model = sample.model;
  model.feed(sample.tokens.slice(0, 0, 4));
  CHECK_ERROR(InputError, model.feed(sample.tokens.slice(0, 4, 11)),
              "7 tokens do not fit in a context of 10 that already holds 4");
  CHECK_ERROR(InputError, model.feed(sample.context.from_data<int32_t>({2}, {1, 48})),
              "token 48 is outside");
  CHECK_ERROR(InputError, model.embed(sample.context.from_data<int32_t>({1}, {-1})),
              "token -1 is outside");
  CHECK_ERROR(InputError, model.feed(sample.tokens.slice(0, 0, 0)), "no tokens");
  CHECK_ERROR(InputError, model.feed(sample.context.ones({2})), "must be i32 [count]");
  CHECK_VALUES(model.feed(sample.tokens.slice(0, 4, 10)), sample.logits_at(9), 1e-4);
}

BOOST_AUTO_TEST_CASE(the_context_is_within_the_maximum) {
  const Context context = test::context();
  const std::string path = fixture("qwen3.gguf");
  BOOST_TEST(Model::load(context, path).context_length() == 128);
  CHECK_ERROR(InputError, Model::load(context, path, {.context_length = 129}), "maximum of 128");
  CHECK_ERROR(InputError, Model::load(context, path, {.context_length = -1}), "cannot be negative");
  CHECK_ERROR(InputError, Model::load(context, path, {.cache_dtype = DType::i8}),
              "must be a float");
}

BOOST_AUTO_TEST_CASE(loading_materializes_nothing) {
  for (const std::string name : {"apertus", "apertus.gguf", "gemma3", "llama2", "qwen2"}) {
    const Context context = test::context("highway");
    const Model model = Model::load(context, fixture(name));
    BOOST_TEST(context.memory_statistics().materialized_placeholders == 0U);
    // Only vectors take memory, and each of these models has larger matrices than this.
    BOOST_TEST(context.memory_statistics().peak_bytes < 4096U);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_counts_weights_and_cache) {
  // Vocabulary 48, hidden 32, feed-forward 40, and 4 and 2 heads of 16, with a tied output.
  constexpr int64_t kMatrices = (2 * 64 * 32) + (2 * 32 * 32) + (3 * 40 * 32);
  constexpr int64_t kParameters = (48 * 32) + 32 + (2 * (kMatrices + (2 * 32) + (2 * 16)));
  constexpr double kProductFlops = 2 * ((48 * 32) + (2 * kMatrices));
  for (const std::string name : {"qwen3", "qwen3.gguf"}) {
    const ModelPlan planned = plan(fixture(name), {.context_length = 100});
    BOOST_TEST(planned.family == "qwen3");
    BOOST_TEST(planned.parameters == kParameters);
    BOOST_TEST(planned.weight_bytes == size_t{4} * kParameters);
    BOOST_TEST(planned.cache_bytes == size_t{2} * 2 * 100 * 32 * 2);
    BOOST_TEST(planned.flops_per_token >= kProductFlops);
    BOOST_TEST(planned.flops_per_token < 1.1 * kProductFlops);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_gives_the_peak_of_a_real_run) {
  for (const std::string name : {"apertus", "apertus.gguf", "mistral"}) {
    const Context context = test::context("highway");
    Model model = Model::load(context, fixture(name));
    model.feed(context.zeros({model.context_length()}, DType::i32));
    const ModelPlan planned = plan(fixture(name));
    BOOST_CHECK_CLOSE(static_cast<double>(planned.peak_bytes - planned.weight_bytes),
                      static_cast<double>(context.memory_statistics().peak_bytes), 10);
  }
}

BOOST_AUTO_TEST_CASE(notes_in_a_config_are_harmless) {
  const Sample sample("qwen3");
  const Edited edited("qwen3", R"("my_tool": {"version": 2}, "use_mrope": false)");
  CHECK_VALUES(edited.load().feed(sample.tokens), sample.logits_at(39), 1e-4);
}

BOOST_AUTO_TEST_CASE(an_early_qwen_converters_stray_key_is_harmless) {
  const Sample sample("qwen2");
  const auto true_entry = [](const std::string& key) {
    return static_cast<char>(key.size()) + std::string(7, '\0') + key +
           std::string("\7\0\0\0\1", 5);
  };
  std::string bytes = test::read_file(fixture("qwen2.gguf"));
  // The header's last field counts the entries. These two take 64 bytes, so tensors stay aligned.
  bytes[16] += 2;
  bytes.insert(24, true_entry("qwen2.use_parallel_residual") + true_entry("general.pad"));
  const test::TempDir folder;
  Model model = Model::load(sample.context, folder.write("early.gguf", bytes), kExact);
  CHECK_VALUES(model.feed(sample.tokens), sample.logits_at(sample.tokens.shape(0) - 1), 1e-4);
  bytes.replace(bytes.find("qwen2.rope.freq_base"), 5, "other");
  CHECK_ERROR(InputError, Model::load(sample.context, folder.write("baseless.gguf", bytes)),
              "\"qwen2.rope.freq_base\" is missing");
}

BOOST_AUTO_TEST_CASE(gemma3_with_vision_gives_its_text_model) {
  const Sample sample("gemma3");
  std::vector<NamedTensor> tensors{
      {"vision_tower.vision_model.post_layernorm.weight", sample.context.ones({4})},
      {"multi_modal_projector.mm_input_projection_weight", sample.context.ones({4, 16})}};
  const TensorFile text = read_safetensors(sample.context, fixture("gemma3/model.safetensors"));
  for (const TensorFile::Entry& entry : text.entries()) {
    tensors.push_back({"language_model." + entry.name, text.tensor(entry.name)});
  }
  const test::TempDir folder;
  write_safetensors(folder.path() / "model.safetensors", tensors);
  const auto load_with = [&](const std::string& setting) {
    folder.write("config.json", R"({"model_type": "gemma3", "text_config": {)" + setting +
                                    test::read_file(fixture("gemma3/config.json")).substr(1) + "}");
    return Model::load(sample.context, folder.path(), kExact);
  };
  CHECK_VALUES(load_with("").feed(sample.tokens, Logits::all), values_of(sample.logits), 1e-4);
  CHECK_ERROR(InputError, load_with(R"("logit_scale": 2,)"),
              "\"text_config.logit_scale\" is not supported");
}

BOOST_AUTO_TEST_CASE(unsupported_configs_are_refused) {
  CHECK_ERROR(InputError, Edited("qwen3", R"("qwen3")", R"("mamba")").load(),
              "architecture \"mamba\"");
  CHECK_ERROR(InputError, Edited("gemma3", "gemma3_text", "gemma3").load(),
              "\"text_config\" must be");
  CHECK_ERROR(InputError, Edited("qwen3", "silu", "mish").load(), "\"hidden_act\" is \"mish\"");
  CHECK_ERROR(InputError, Edited("qwen3", "silu", "xielu").load(), "\"hidden_act\" is \"xielu\"");
  CHECK_ERROR(InputError, Edited("qwen3", R"("default")", R"("longrope")").load(),
              "\"longrope\", a rope type");
  CHECK_ERROR(InputError, Edited("qwen3", R"("rope_type")", R"("twist": 2, "rope_type")").load(),
              "\"rope_parameters.twist\" is not supported");
  CHECK_ERROR(InputError,
              Edited("qwen3", R"("rope_scaling": {"type": "linear", "factor": 2})").load(),
              "disagrees with rope_parameters");
  CHECK_ERROR(InputError, Edited("qwen3", R"("quantization_config": {"bits": 4})").load(),
              "\"quantization_config\" is not supported");
  CHECK_ERROR(InputError, Edited("qwen3", R"("partial_rotary_factor": 0.5)").load(),
              "partial_rotary_factor");
  CHECK_ERROR(InputError, Edited("qwen3", R"("residual_multiplier": 0.2)").load(),
              "residual_multiplier");
  CHECK_ERROR(InputError, Edited("qwen3", R"("layer_types": ["full_attention", "mamba"])").load(),
              "\"mamba\"");
}

BOOST_AUTO_TEST_CASE(damaged_configs_are_refused) {
  const auto with_layers = [](const std::string& count) {
    return Edited("qwen3", R"("num_hidden_layers": 2)", R"("num_hidden_layers": )" + count).load();
  };
  CHECK_ERROR(InputError, with_layers("1000000000000"), "\"num_hidden_layers\" is 1000000000000");
  CHECK_ERROR(InputError, with_layers("2.5"), "must be a whole number");
  CHECK_ERROR(InputError, with_layers(R"("two")"), "must be a number");
  CHECK_ERROR(InputError, with_layers(""), "not valid JSON");
  CHECK_ERROR(InputError, Edited("qwen3", R"(value_heads": 2)", R"(value_heads": 3)").load(),
              "does not divide the 4 heads");
  CHECK_ERROR(InputError, Edited("qwen3", R"("layer_types": ["full_attention"])").load(),
              "has 2 layers");
  CHECK_ERROR(InputError, Model::load(test::context(), test::TempDir().path()), "config.json");
}

BOOST_AUTO_TEST_CASE(configs_have_limits) {
  const auto with_layers = [](const std::string& count) {
    return Edited("qwen3", R"(hidden_layers": 2)", R"(hidden_layers": )" + count).load();
  };
  CHECK_ERROR(InputError, with_layers("1025"), "from 1 to 1024");
  CHECK_ERROR(InputError, with_layers("1024"), "is 1024, but the model has only 24 tensors");
  const std::string deep = std::string(500'000, '[') + std::string(500'000, ']');
  CHECK_ERROR(InputError,
              Edited("gemma3", R"("gemma3_text")", R"("gemma3", "text_config": )" + deep).load(),
              "config.json: its values nest more than 64 deep");
  CHECK_ERROR(InputError,
              Edited("qwen3", R"("note": ")" + std::string(4'000'000, 'x') + '"').load(),
              "and the limit is 4000000");
  CHECK_ERROR(InputError,
              Edited("qwen3", R"("rope_scaling": {")" + std::string(500, 'x') + R"(": {}})").load(),
              "xxx...\" has a name of more than 256 bytes");
}

BOOST_AUTO_TEST_CASE(a_config_that_is_not_plain_text_is_named) {
  CHECK_ERROR(InputError, Edited("qwen3", "silu", R"(a\u0000\n)").load(),
              R"(is "a\x00\x0a", an activation that is not supported)");
  const test::TempDir folder;
  const std::filesystem::path config = folder.write("config.json", std::string("\xFF\xFE{\0", 4));
  CHECK_ERROR(InputError, Model::load(test::context(), folder.path()),
              "config.json:1: the text is not UTF-8");
  std::filesystem::remove(config);
  BOOST_REQUIRE(mkfifo(config.c_str(), 0600) == 0);
  CHECK_ERROR(InputError, Model::load(test::context(), folder.path()),
              "config.json: this is not a regular");
}

BOOST_AUTO_TEST_CASE(tensors_must_fit_the_config) {
  CHECK_ERROR(InputError, Edited("qwen3", R"(hidden_layers": 2)", R"(hidden_layers": 3)").load(),
              "\"model.layers.2.input_layernorm.weight\" (and 10 more) is missing");
  CHECK_ERROR(InputError, Edited("qwen3", R"(hidden_layers": 2)", R"(hidden_layers": 1)").load(),
              "(and 10 more) is unused");
  CHECK_ERROR(InputError,
              Edited("qwen3", R"(word_embeddings": true)", R"(word_embeddings": false)").load(),
              "\"lm_head.weight\" is missing");
  CHECK_ERROR(InputError,
              Edited("qwen3", R"("vocab_size": 48)", R"("vocab_size": 16000000)").load(),
              "is [48, 32], but the model's settings make it [16000000, 32]");
}

BOOST_AUTO_TEST_CASE(unsupported_gguf_files_are_refused) {
  CHECK_ERROR(InputError, Edited("qwen3.gguf", "qwen3", "mamba").load(), "architecture \"mamba\"");
  CHECK_ERROR(InputError, Edited("qwen3.gguf", "rope.freq_base", "residual_scale").load(),
              "\"qwen3.residual_scale\" is not supported");
  CHECK_ERROR(InputError, Edited("qwen2.gguf", "yarn", "wool").load(), "\"wool\", a rope type");
  CHECK_ERROR(InputError, Edited("qwen3.gguf", "block_count", "block_total").load(),
              "\"qwen3.block_count\" is missing");
  CHECK_ERROR(InputError, Edited("apertus.gguf", "xielu.beta", "xielu.zeta").load(),
              "\"xielu.beta\" is missing");
  CHECK_ERROR(InputError, Edited("qwen3.gguf", "blk.1.ffn_up", "blk.1.ffn_on").load(),
              "\"blk.1.ffn_up.weight\" is missing; the tensor \"blk.1.ffn_on.weight\" is unused");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ferrule::language
