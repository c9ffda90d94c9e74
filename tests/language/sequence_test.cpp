// The cache, as it grows, slides and is rewound.

#include <fstream>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/logits.hpp"

using namespace ferrule;
using language::Model;
using language::Sequence;
using test::largest_difference;

namespace sequence_test {

using Logits = Model::Logits;
constexpr double kTolerance = 1e-3;

std::string fixture(const std::string& name) {
  return test::source_dir() / "tests/language/fixtures" / name;
}

Tensor random_tokens(const Context& context, int64_t count) {
  std::vector<int32_t> ids(count);
  uint32_t state = 1;
  for (int32_t& id : ids) id = static_cast<int32_t>(((state = state * 1664525 + 1) >> 16) % 48);
  return context.from_data({count}, ids);
}

/// A fixture whose context may be far longer.
struct Longer {
  explicit Longer(const std::string& name) {
    std::filesystem::copy(fixture(name), folder.path());
    std::string config = test::read_file(folder.path() / "config.json");
    const std::string key = R"("max_position_embeddings": )";
    folder.write("config.json", config.insert(config.find(key) + key.size(), "1000"));
  }
  Model load(int64_t length) const {
    return Model::load(context, folder.path(), {length, DType::f32});
  }

  test::TempDir folder;
  Context context = test::context("highway");
};

/// Both layers have a window of 11, and transformers gave the logits of 530 tokens.
struct Mistral {
  explicit Mistral(const std::string& backend = "highway") : context(test::context(backend)) {}

  Tensor part(int64_t start, int64_t end) const { return tokens.slice(0, start, end); }
  double error_up_to(int64_t end, Sequence& sequence) const {
    const int64_t start = sequence.position();
    return largest_difference(sequence.feed(part(start, end), Logits::all),
                              logits.slice(0, start, end));
  }
  uint64_t attention_calls() const {
    const std::vector<OpStatistics> all = context.op_statistics();
    return std::ranges::find(all, "attention", &OpStatistics::op)->calls;
  }

  Context context;
  Model model = Model::load(context, fixture("mistral"), {.cache_dtype = DType::f32});
  Tensor tokens = read_npy(context, fixture("mistral.tokens.npy"));
  Tensor logits = read_npy(context, fixture("mistral.logits.npy"));
};

}  // namespace sequence_test

BOOST_AUTO_TEST_SUITE(sequence_test)

BOOST_AUTO_TEST_CASE(the_cache_grows_with_use) {
  const Longer llama("llama3");
  const Model model = llama.load(1'000'000);
  constexpr size_t kTokenBytes = 2 * 2 * 16 * 4;  // keys and values of two layers
  BOOST_TEST(model.cache_bytes() == 1'000'000 * kTokenBytes);
  Sequence sequence(model);
  BOOST_TEST(sequence.cache_bytes() == 0);
  sequence.feed(random_tokens(llama.context, 2));
  BOOST_TEST(llama.context.memory_statistics().peak_bytes < 400 * kTokenBytes);

  for (int piece = 0; piece < 15; ++piece) sequence.feed(random_tokens(llama.context, 100));
  BOOST_TEST(sequence.cache_bytes() >= 1502 * kTokenBytes);
  BOOST_TEST(sequence.cache_bytes() <= 1502 * kTokenBytes * 5 / 4);
  BOOST_TEST(sequence.cache_bytes() <= model.cache_bytes(1502));

  // Only one of the two layers is ever held twice.
  const size_t before = sequence.cache_bytes();
  llama.context.reset_peak_bytes();
  sequence.reserve(3000);
  BOOST_TEST(llama.context.memory_statistics().peak_bytes <=
             sequence.cache_bytes() + before / 2 + 4096);
}

BOOST_AUTO_TEST_CASE(growing_and_sliding_leave_the_logits_alone) {
  for (const std::string name : {"llama3", "gemma2"}) {
    BOOST_TEST_INFO_SCOPE(name);
    const Longer longer(name);
    const Tensor tokens = random_tokens(longer.context, 600);
    Model model = longer.load(4096);
    const Tensor whole = Sequence(model).feed(tokens, Logits::all);
    BOOST_TEST(largest_difference(test::feed_in_steps(model, tokens, 7), whole) <= 1e-4);
    model.rewind_to(350);
    BOOST_TEST(largest_difference(model.feed(tokens.slice(0, 350, 600), Logits::all),
                                  whole.slice(0, 350, 600)) <= 1e-4);
  }
}

BOOST_AUTO_TEST_CASE(a_sliding_layer_keeps_little_more_than_its_window) {
  const Mistral mistral;
  Sequence sequence(mistral.model);
  BOOST_TEST(mistral.error_up_to(200, sequence) <= kTolerance);
  const size_t bytes = sequence.cache_bytes();
  BOOST_TEST(mistral.error_up_to(530, sequence) <= kTolerance);
  BOOST_TEST(sequence.cache_bytes() == bytes);

  const auto planned = [](int64_t length) {
    return language::plan(fixture("mistral"), {length, DType::f32}).cache_bytes;
  };
  BOOST_TEST(planned(1024) == bytes);
  BOOST_TEST(bytes < 200 * planned(1));
}

BOOST_AUTO_TEST_CASE(an_expected_rewind_computes_no_earlier_token_again) {
  const Mistral mistral;
  for (const int64_t kept : {400, 410, 500}) {
    BOOST_TEST_INFO_SCOPE("back to " << kept);
    Sequence sequence(mistral.model);
    sequence.expect_rewind_to(400);
    sequence.feed(mistral.part(0, kept), Logits::none);
    sequence.feed(mistral.part(7, 407), Logits::none);
    sequence.rewind_to(kept);
    const uint64_t before = mistral.attention_calls();
    BOOST_TEST(mistral.error_up_to(530, sequence) <= kTolerance);
    // In each of two layers: a whole batch, and two tokens that attend singly.
    BOOST_TEST(mistral.attention_calls() - before <= 2U * 3U);
    sequence.rewind_to(100);
    BOOST_TEST(mistral.error_up_to(200, sequence) <= kTolerance);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_counts_the_spare_of_an_expected_rewind) {
  const Mistral mistral;
  Sequence sequence(mistral.model);
  sequence.expect_rewind_to(20);
  sequence.feed(mistral.tokens, Logits::none);
  const language::ModelPlan planned = language::plan(fixture("mistral"), {0, DType::f32});
  BOOST_TEST(sequence.cache_bytes() == planned.cache_bytes + planned.spare_bytes);
  BOOST_TEST(language::plan(fixture("mistral"), {100}).spare_bytes == 0);
  BOOST_TEST(language::plan(fixture("llama3")).spare_bytes == 0);
}

BOOST_AUTO_TEST_CASE(rewinding_goes_past_what_a_sliding_layer_kept) {
  for (const char* backend : test::kComputingBackends) {
    const Mistral mistral(backend);
    Sequence sequence(mistral.model);
    sequence.feed(mistral.part(0, 400), Logits::none);
    sequence.feed(mistral.part(7, 100), Logits::none);
    for (const int64_t kept : {400, 300, 129, 5, 0}) {
      BOOST_TEST_INFO_SCOPE(backend << ", back to " << kept);
      sequence.rewind_to(kept);
      BOOST_TEST(mistral.error_up_to(kept + 130, sequence) <= kTolerance);
      if (kept < 200) sequence.feed(mistral.part(0, 200), Logits::none);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_rewind_of_32_tokens_computes_nothing_again) {
  const Mistral mistral;
  Sequence sequence(mistral.model);
  sequence.feed(mistral.part(0, 140));
  for (int64_t kept = 140; kept < 330; ++kept) {
    sequence.feed(mistral.part(0, 31), Logits::none);
    sequence.feed(mistral.part(0, 1), Logits::none);
    sequence.rewind_to(kept);
    const uint64_t calls = mistral.attention_calls();
    BOOST_TEST_REQUIRE(mistral.error_up_to(kept + 1, sequence) <= kTolerance);
    BOOST_TEST_REQUIRE(mistral.attention_calls() - calls == 2);
  }
}

BOOST_AUTO_TEST_CASE(embeddings_are_computed_again_too) {
  const Mistral mistral;
  Sequence sequence(mistral.model);
  const Tensor embeddings = mistral.model.embed(mistral.part(20, 190));
  sequence.feed(mistral.part(0, 20));
  sequence.feed_embeddings(embeddings);
  fill_in_place(embeddings, 0);
  BOOST_TEST(sequence.tokens().at(20) == Sequence::kEmbedding);
  for (const int64_t kept : {195, 160, 165, 25}) {
    BOOST_TEST(mistral.error_up_to(530, sequence) <= kTolerance);
    sequence.rewind_to(kept);
  }
  BOOST_TEST(mistral.error_up_to(40, sequence) <= kTolerance);
}

BOOST_AUTO_TEST_CASE(sequences_share_weights_and_nothing_else) {
  Mistral mistral;
  Sequence first(mistral.model);
  Sequence second(mistral.model);
  for (const int64_t end : {10, 30, 200}) {
    BOOST_TEST(mistral.error_up_to(end, first) <= kTolerance);
    mistral.model.feed(mistral.part(5, 9));
    BOOST_TEST(mistral.error_up_to(end + 7, second) <= kTolerance);
  }
  BOOST_TEST(mistral.model.position() == 12);
  BOOST_TEST(first.tokens() == mistral.part(0, 200).to_vector<int32_t>());

  mistral.model = Model::load(mistral.context, fixture("qwen3"));
  BOOST_TEST(mistral.error_up_to(210, first) <= kTolerance);
}

BOOST_AUTO_TEST_CASE(weights_that_were_rewritten_give_no_logits) {
  const Longer llama("llama3");
  const std::filesystem::path weights = llama.folder.path() / "model.safetensors";
  last_write_time(weights, last_write_time(weights) - std::chrono::hours(1));
  Model model = llama.load(100);
  model.feed(random_tokens(llama.context, 3));
  std::fstream(weights, std::ios::in | std::ios::out).seekp(-4, std::ios::end) << "1234";
  CHECK_ERROR(InputError, model.feed(random_tokens(llama.context, 2)),
              weights.string() + ": it was changed");
  BOOST_TEST(model.position() == 3);
}

BOOST_AUTO_TEST_CASE(a_plan_bounds_a_run_whose_cache_grows) {
  const Longer llama("llama3");
  Model model = llama.load(2500);
  for (int piece = 0; piece < 20; ++piece) model.feed(random_tokens(llama.context, 125));
  const language::ModelPlan planned = language::plan(llama.folder.path(), {2500, DType::f32});
  const size_t peak = llama.context.memory_statistics().peak_bytes;
  BOOST_TEST(planned.cache_bytes == model.sequence().cache_bytes());
  BOOST_TEST(peak <= planned.peak_bytes - planned.weight_bytes);
  BOOST_TEST(peak >= (planned.peak_bytes - planned.weight_bytes) * 9 / 10);
}

BOOST_AUTO_TEST_SUITE_END()
