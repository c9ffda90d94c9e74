// Tiny random models of each family against transformers' logits, which make_fixtures.py wrote.

#include <boost/test/data/test_case.hpp>

#include "support/files.hpp"
#include "support/logits.hpp"

using namespace ferrule;
using language::Model;
using test::largest_difference;

namespace families_test {

constexpr std::array kModels{"apertus",
                             "apertus.gguf",
                             "llama2",
                             "llama2.gguf",
                             "llama3",
                             "llama3.gguf",
                             "mistral",
                             "mistral.gguf",
                             "qwen2",
                             "qwen2.gguf",
                             "qwen3",
                             "qwen3.gguf",
                             "gemma2",
                             "gemma2.gguf",
                             "gemma3",
                             "gemma3.gguf",
                             "gemma3_layer_types",
                             "llama_biases",
                             "llama_biases.gguf",
                             "qwen2_window",
                             "smollm3",
                             "smollm3.gguf",
                             "smollm3_window",
                             "ministral",
                             "ministral.gguf",
                             "ministral3",
                             "ministral3.gguf",
                             "mistral3",
                             "yarn_attn_factor",
                             "yarn_attn_factor.gguf"};

constexpr double kTolerance = 1e-3;
/// An f16 cache keeps 11 bits of each key and value. The logits have a deviation near 1.
constexpr double kHalfCacheTolerance = 2e-2;

struct Fixture {
  Fixture(const std::string& name, const std::string& backend)
      : context(test::context(backend)),
        path(test::source_dir() / "tests/language/fixtures" / name),
        tokens(read_npy(context, beside(".tokens.npy"))),
        logits(read_npy(context, beside(".logits.npy"))) {}

  std::string beside(const std::string& ending) const {
    return std::filesystem::path(path).replace_extension(ending);
  }
  Model load(DType cache = DType::f32) const {
    return Model::load(context, path, {.cache_dtype = cache});
  }
  double error_with(DType cache) const {
    return largest_difference(load(cache).feed(tokens, Model::Logits::all), logits);
  }
  int64_t length() const { return tokens.shape()[0]; }

  Context context;
  std::string path;
  Tensor tokens;
  Tensor logits;
};

auto every_model_and_backend() {
  return boost::unit_test::data::make(kModels) *
         boost::unit_test::data::make(test::kComputingBackends);
}

}  // namespace families_test

BOOST_AUTO_TEST_SUITE(families_test)

BOOST_DATA_TEST_CASE(logits_equal_those_of_transformers, every_model_and_backend(), name, backend) {
  const Fixture fixture(name, backend);
  const double full = fixture.error_with(DType::f32);
  const double half = fixture.error_with(DType::f16);
  BOOST_TEST_MESSAGE(name << " on " << backend << ": f32 cache " << full << ", f16 cache " << half);
  BOOST_TEST(full <= kTolerance);
  BOOST_TEST(half <= kHalfCacheTolerance);
}

BOOST_DATA_TEST_CASE(loading_materializes_nothing, every_model_and_backend(), name, backend) {
  const Fixture fixture(name, backend);
  const Model model = fixture.load();
  BOOST_TEST(fixture.context.memory_statistics().materialized_placeholders == 0);
}

BOOST_DATA_TEST_CASE(cached_decoding_equals_a_full_pass, every_model_and_backend(), name, backend) {
  const Fixture fixture(name, backend);
  for (const DType cache : {DType::f32, DType::f16}) {
    // A last-bit difference in a key can round to another f16.
    const double tolerance = cache == DType::f32 ? 1e-4 : kHalfCacheTolerance;
    const Tensor full = fixture.load(cache).feed(fixture.tokens, Model::Logits::all);
    for (const int64_t step : {1, 9}) {
      BOOST_TEST_INFO_SCOPE("steps of " << step);
      Model model = fixture.load(cache);
      const Tensor stepwise = test::feed_in_steps(model, fixture.tokens, step);
      BOOST_TEST(largest_difference(stepwise, full) <= tolerance);
      BOOST_TEST(model.position() == fixture.length());
    }
  }
}

BOOST_DATA_TEST_CASE(embeddings_give_the_last_logits, every_model_and_backend(), name, backend) {
  const Fixture fixture(name, backend);
  Model model = fixture.load();
  const Tensor last = fixture.logits.slice(0, fixture.length() - 1, fixture.length());
  BOOST_TEST(largest_difference(model.feed_embeddings(model.embed(fixture.tokens)), last) <=
             kTolerance);
}

BOOST_DATA_TEST_CASE(rewinding_forgets_other_tokens, every_model_and_backend(), name, backend) {
  constexpr int64_t kKept = 13;
  const Fixture fixture(name, backend);
  Model model = fixture.load();
  model.feed(fixture.tokens.slice(0, 0, kKept));
  model.feed(fixture.tokens.slice(0, 3, 30));
  model.rewind_to(kKept);
  const Tensor rest = fixture.tokens.slice(0, kKept, fixture.length());
  BOOST_TEST(largest_difference(model.feed(rest, Model::Logits::all),
                                fixture.logits.slice(0, kKept, fixture.length())) <= kTolerance);
}

BOOST_AUTO_TEST_SUITE_END()
