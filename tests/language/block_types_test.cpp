// A model with one tensor of a block type, against its twin that has the same values in f32.

#include <boost/test/unit_test.hpp>

#include "ferrule/gguf.hpp"
#include "io/gguf_bytes.hpp"
#include "support/files.hpp"
#include "support/logits.hpp"

using namespace ferrule;

namespace block_types_test {

using namespace test::gguf_bytes;

constexpr uint64_t kWidth = 256;
constexpr uint64_t kHidden = 8;
constexpr uint64_t kVocabulary = 5;

/// A Llama of one layer. Each row of its ffn_up is `row`, which has the ggml type `type`.
std::string model_with(const std::string& row, uint32_t type) {
  Contents contents{
      .keys = {text_key("general.architecture", "llama"), key("llama.block_count", 1),
               key("llama.context_length", 8), key("llama.embedding_length", kWidth),
               key("llama.feed_forward_length", kHidden), key("llama.attention.head_count", 1),
               key("llama.attention.key_length", 4), key("llama.attention.value_length", 4),
               text("llama.attention.layer_norm_rms_epsilon") + u32(kF32) + raw(1e-5F)}};
  const auto add = [&](const std::string& name, const std::vector<uint64_t>& extents) {
    contents.tensors.push_back(tensor(name + ".weight", extents, contents.data.size()));
    for (uint64_t i = 0; i < extents[0] * (extents.size() > 1 ? extents[1] : 1); ++i) {
      const auto hash = static_cast<float>(contents.data.size() * 7919 % 1009);
      contents.data += raw(extents.size() == 1 ? 1.0F : (hash - 504) / 5000);
    }
  };
  add("token_embd", {kWidth, kVocabulary});
  for (const char* name : {"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"}) add(name, {kWidth});
  for (const char* name : {"blk.0.attn_q", "blk.0.attn_k", "blk.0.attn_v"}) add(name, {kWidth, 4});
  add("blk.0.attn_output", {4, kWidth});
  add("blk.0.ffn_gate", {kWidth, kHidden});
  add("blk.0.ffn_down", {kHidden, kWidth});
  contents.tensors.push_back(
      tensor("blk.0.ffn_up.weight", {kWidth, kHidden}, contents.data.size(), type));
  for (uint64_t i = 0; i < kHidden; ++i) contents.data += row;
  return gguf(contents);
}

Tensor logits(const Context& context, const Tensor& row, uint32_t type) {
  std::string bytes(row.byte_size(), '\0');
  row.read_bytes(std::as_writable_bytes(std::span(bytes)));
  const test::TempDir folder;
  return language::Model::load(context, folder.write("model.gguf", model_with(bytes, type)))
      .feed(context.from_data({3}, std::vector<int32_t>{1, 4, 2}), language::Model::Logits::all);
}

}  // namespace block_types_test

BOOST_AUTO_TEST_SUITE(block_types_test)

BOOST_AUTO_TEST_CASE(a_model_with_one_iq_tensor_runs) {
  // Rounding activations to 8 bits moves highway's logits, whose deviation is near 1.
  for (const auto& [backend, tolerance] : {std::pair("reference", 1e-5), {"highway", 0.05}}) {
    const Context context = test::context(backend);
    const TensorFile blocks =
        open_tensor_file(context, test::source_dir() / "tests/io/from_python.gguf");
    for (const auto& [name, type] :
         {std::pair<std::string, uint32_t>("iq4_xs", 23), {"iq2_xs", 17}}) {
      const double difference =
          test::largest_difference(logits(context, blocks.tensor(name), type),
                                   logits(context, blocks.tensor(name + ".decoded"), kF32Tensor));
      BOOST_TEST(difference < tolerance, name << " on " << backend << ": " << difference);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
