#include "support/tensors.hpp"

using namespace ferrule;

namespace transformers_test {

/// f32 queries permuted from [batch, tokens, heads, size], over a slice of an f16 cache.
std::vector<float> attend_to_cache(int threads, int64_t queries) {
  const Context context = Context::open({.chain = {"highway"}, .threads = threads, .strict = true});
  const auto random = [&](const Shape& shape, DType dtype, uint64_t seed) {
    return copy(context.random(shape, {}, Seed{seed}, dtype));
  };
  const Tensor q = permute(random({1, queries, 8, 64}, DType::f32, 1), {0, 2, 1, 3});
  const Tensor k = slice(random({1, 2, 1500, 64}, DType::f16, 2), 2, 0, 1300);
  const Tensor v = slice(random({1, 2, 1500, 64}, DType::f16, 3), 2, 0, 1300);
  const uint64_t before = context.memory_statistics().allocations;
  const Tensor result = attention(q, k, v, {.causal = true});
  BOOST_CHECK_EQUAL(context.memory_statistics().allocations - before, 1);
  return result.to_vector();
}

}  // namespace transformers_test

BOOST_AUTO_TEST_SUITE(transformers_test)

BOOST_AUTO_TEST_CASE(attention_copies_no_input_and_is_the_same_on_any_number_of_threads) {
  for (const int64_t queries : {1, 40}) {
    const std::vector<float> alone = attend_to_cache(1, queries);
    for (const int threads : {2, 5}) BOOST_CHECK(attend_to_cache(threads, queries) == alone);
  }
}

BOOST_AUTO_TEST_SUITE_END()
