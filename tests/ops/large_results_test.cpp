// Highway writes results of 16 MiB or more around the caches, and shares long lines among threads.
#include <cstring>

#include "support/tensors.hpp"

using namespace ferrule;

namespace large_results_test {

// Rows start at every offset within a cache line.
constexpr int64_t kRows = 4100;
constexpr int64_t kColumns = 1027;

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

/// Halves are too small to be streamed, so conformance vouches for them.
void check_against_halves(const Tensor& x, const std::function<Tensor(const Tensor&)>& op) {
  const Tensor whole = op(x);
  for (const int64_t first : {int64_t{0}, kRows / 2}) {
    const int64_t end = first + kRows / 2;
    BOOST_TEST(same_bytes(whole.slice(0, first, end), op(x.slice(0, first, end))));
  }
}

}  // namespace large_results_test

BOOST_AUTO_TEST_SUITE(large_results_test)

BOOST_AUTO_TEST_CASE(streamed_results_are_the_usual_ones) {
  const Context context = test::context("highway");
  const Tensor x = context.random({kRows, kColumns}, Distribution::normal(0, 9));
  const Tensor row = context.random({kColumns});
  check_against_halves(x, [](const Tensor& part) { return abs(part); });
  check_against_halves(x, [](const Tensor& part) { return gelu(part); });
  check_against_halves(x, [](const Tensor& part) { return part + part; });
  check_against_halves(x, [](const Tensor& part) { return part * 3; });
  check_against_halves(x, [&](const Tensor& part) { return part - row; });
  check_against_halves(x, [](const Tensor& part) { return cast(part, DType::i32); });
  check_against_halves(x, [&](const Tensor& part) { return rms_norm(part, row); });
  check_against_halves(x, [&](const Tensor& part) { return layer_norm(part, row, row); });
}

BOOST_AUTO_TEST_CASE(one_streamed_line_is_normalized) {
  const Context context = test::context("highway");
  const Tensor signs = ge(context.random({kRows * kColumns}), 0.5) * 2 - 1;
  BOOST_TEST(same_bytes(rms_norm(signs * 4, {}, 0), signs));
}

BOOST_AUTO_TEST_CASE(long_lines_and_columns_do_not_depend_on_the_thread_count) {
  const auto results = [](int threads) {
    const Context context = Context::open({.chain = {"highway"}, .threads = threads});
    const Tensor x = context.random({301, 333}, Distribution::normal(1, 3));
    const Tensor line = flatten(x);
    return std::vector{softmax(x, 0), softmax(line), log_softmax(line), rms_norm(line), sum(line)};
  };
  BOOST_TEST(std::ranges::equal(results(1), results(3), same_bytes));
}

BOOST_AUTO_TEST_SUITE_END()
