#include "ferrule/placement.hpp"

#include <set>

#include "ferrule/ops.hpp"
#include "gpu.hpp"

using namespace ferrule;

namespace placement_test {

using language::Model;
using language::Placement;

std::vector<float> logits_after(Model& model, const std::vector<int32_t>& tokens) {
  const Tensor logits = model.feed(model.context().from_data({std::ssize(tokens)}, tokens));
  BOOST_TEST((logits.context() == model.context()));
  return logits.to_vector();
}

/// From a prompt to the end of the context.
std::vector<int32_t> greedy_tokens(Model& model) {
  std::vector<int32_t> tokens;
  std::vector<float> logits = logits_after(model, {1, 2, 3, 4, 5, 6, 7, 8});
  while (model.position() < model.context_length()) {
    tokens.push_back(static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin()));
    logits = logits_after(model, {tokens.back()});
  }
  return tokens;
}

struct Placements : test::MockGpu {
  language::ModelOptions settings{.context_length = 20};

  Context with_memory(uint64_t bytes, const ContextOptions& options = {}) {
    return open({{"highway", ""}, {"memory", std::to_string(bytes)}}, options);
  }
  Placement placed(const Context& context, const std::string& name) const {
    return language::place(context, test::language_fixture(name), settings).value_or(Placement{});
  }
  Model load(const Context& context, const std::string& name) const {
    return Model::load(context, test::language_fixture(name), settings);
  }
  std::vector<int32_t> on_highway(const std::string& name) const {
    Model model = load(Context::open({.threads = 1}), name);
    return greedy_tokens(model);
  }
  /// The most memory with which one of the model's layers is left out.
  uint64_t one_layer_short(const std::string& name) {
    Placement placement = placed(with_memory(1 << 30), name);
    uint64_t bytes = 0;
    while (placement.device_layers == placement.layers) {
      bytes = placement.device_bytes - 1;
      placement = placed(with_memory(bytes), name);
    }
    return bytes;
  }
};

}  // namespace placement_test

BOOST_FIXTURE_TEST_SUITE(placement_test, placement_test::Placements)

BOOST_AUTO_TEST_CASE(each_split_gives_highways_tokens_within_the_memory_that_it_plans) {
  for (const std::string name : {"llama3.gguf", "llama2", "gemma3", "qwen3.gguf"}) {
    BOOST_TEST_INFO_SCOPE(name);
    const std::vector<int32_t> expected = on_highway(name);
    std::set<int64_t> counts;
    Placement placement = placed(with_memory(1 << 30), name);
    BOOST_TEST(!placement.is_split());
    for (bool has_layers = true; has_layers;) {
      has_layers = placement.device_layers != 0;
      {
        Model model = load(with_memory(std::max<uint64_t>(placement.device_bytes, 100)), name);
        BOOST_TEST(to_string(placement_of(model).value_or(Placement{})) == to_string(placement));
        BOOST_TEST(greedy_tokens(model) == expected);
        model.rewind_to(12);
        const Meter cost = cost_of([&] { logits_after(model, {9}); });
        // The token twice, its position, and activations once each way. No weight travels.
        const auto row_bytes = static_cast<uint64_t>(4 * model.hidden_size());
        BOOST_TEST(cost.uploaded_bytes <= 12 + row_bytes);
        BOOST_TEST(cost.waits <= 1U);
        BOOST_TEST(cost.downloaded_bytes <=
                   (placement.output_on_device ? 4U * model.vocabulary_size() : row_bytes));
      }
      counts.insert(placement.device_layers);
      if (has_layers) placement = placed(with_memory(placement.device_bytes - 1), name);
    }
    BOOST_TEST(std::ssize(counts) == placement.layers + 1);
  }
}

BOOST_AUTO_TEST_CASE(a_longer_context_leaves_room_for_fewer_layers) {
  const uint64_t enough = placed(with_memory(1 << 30), "llama3.gguf").device_bytes;
  settings.context_length = 40;
  BOOST_TEST(placed(with_memory(enough), "llama3.gguf").is_split());
}

BOOST_AUTO_TEST_CASE(a_tensor_above_the_largest_allocation_stays_on_the_host) {
  const std::string name = "llama3.gguf";
  const size_t table =
      load(open(), name).network().parameter("token_embd.weight").value().byte_size();
  Model model = load(open({{"highway", ""}, {"largest", std::to_string(table - 1)}}), name);
  BOOST_TEST(to_string(placement_of(model).value_or(Placement{})) ==
             "2 of 2 layers on gpu; the embedding and the output on highway");
  BOOST_TEST(greedy_tokens(model) == on_highway(name));
}

BOOST_AUTO_TEST_CASE(a_split_is_no_fallback_and_needs_no_second_name_in_the_chain) {
  const Context context =
      with_memory(one_layer_short("llama2"), {.chain = {"gpu"}, .strict = true});
  Model model = load(context, "llama2");
  BOOST_TEST(greedy_tokens(model) == on_highway("llama2"));
  BOOST_TEST(test::statistics(context, "attention", "gpu").calls == 13U);
  BOOST_TEST(test::statistics(context, "attention", "highway").calls == 13U);
  for (const OpStatistics& op : context.op_statistics()) BOOST_TEST(op.fallbacks == 0U);
}

BOOST_AUTO_TEST_CASE(reserved_memory_is_left_to_another_model) {
  const uint64_t one = placed(open(), "llama2").device_bytes;
  const Context context = with_memory(one * 3 / 2);
  BOOST_TEST(!placed(context, "llama2").is_split());
  settings.reserved_device_bytes = one;
  BOOST_TEST(placed(context, "llama2").is_split());
  BOOST_TEST(placed(context, "llama2").device_bytes <= one / 2);
}

BOOST_AUTO_TEST_CASE(the_rest_goes_to_the_next_backend_of_the_chain) {
  const Context context = with_memory(one_layer_short("llama2"), {.chain = {"gpu", "reference"}});
  BOOST_TEST(placed(context, "llama2").host_backend == "reference");
}

BOOST_AUTO_TEST_CASE(a_split_model_takes_embeddings_and_gives_all_logits) {
  Model model = load(with_memory(one_layer_short("llama2")), "llama2");
  const Tensor tokens = model.context().from_data<int32_t>({3}, {5, 6, 7});
  const Tensor direct = model.feed(tokens, Model::Logits::all);
  model.rewind_to(0);
  const Tensor embedded = model.feed_embeddings(model.embed(tokens) * 1, Model::Logits::all);
  BOOST_TEST(direct.to_vector() == embedded.to_vector());
}

BOOST_AUTO_TEST_SUITE_END()
