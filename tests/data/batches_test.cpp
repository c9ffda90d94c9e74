#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "ferrule/data.hpp"
#include "support/errors.hpp"

using namespace ferrule;

namespace batches_test {

/// Sample i holds i, and so does its label.
std::unique_ptr<data::Dataset> numbered(int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto bytes = std::as_bytes(std::span(numbers));
  return data::dataset_in_memory("numbers", {1}, DType::i32, {bytes.begin(), bytes.end()}, numbers);
}

struct Batching {
  Context context = Context::open();

  std::vector<int32_t> order_of(int64_t count, const data::BatchOptions& options) const {
    const auto samples = numbered(count);
    std::vector<int32_t> order;
    for (const data::Batch& batch : data::Batches(context, *samples, options)) {
      const auto labels = batch.labels.to_vector<int32_t>();
      BOOST_TEST(batch.samples.to_vector<int32_t>() == labels);
      order.insert(order.end(), labels.begin(), labels.end());
    }
    return order;
  }
};

}  // namespace batches_test

BOOST_FIXTURE_TEST_SUITE(batches_test, Batching)

BOOST_AUTO_TEST_CASE(the_last_batch_has_what_is_left) {
  const auto samples = numbered(7);
  const data::Batches batches(context, *samples, {.size = 3, .shuffle = false});
  BOOST_TEST(batches.size() == 3);
  BOOST_TEST(batches.indices(1) == std::vector<int64_t>({3, 4, 5}));
  BOOST_TEST(to_string(batches[2].samples) == "i32[1, 1]");
  BOOST_TEST(order_of(7, {.size = INT64_MAX}) == order_of(7, {.size = 2}));
  BOOST_TEST(order_of(0, {}).empty());
  CHECK_ERROR(InputError, batches[3], "numbers: there is no batch 3 among its 3");
  CHECK_ERROR(InputError, order_of(7, {.size = 0}), "the size must be at least 1, not 0");
}

BOOST_AUTO_TEST_CASE(a_spool_gives_back_what_was_appended) {
  data::Spool spool("features", {.sample_shape = {2}, .class_names = {"a", "b"}}, DType::f32);
  const std::vector<float> values{1, 2, 3, 4};
  spool.append(std::as_bytes(std::span(values)), std::vector{1, 0});
  const data::Batch batch = spool.read(context, std::vector<int64_t>{1, 0});
  BOOST_TEST(batch.samples.to_vector<float>() == std::vector<float>({3, 4, 1, 2}));
  BOOST_TEST(batch.labels.to_vector<int32_t>() == std::vector({0, 1}));
  CHECK_ERROR(InputError, spool.append(std::as_bytes(std::span(values)), std::vector{1}),
              "features: 1 labels need 8 bytes of samples, but there are 16");
}

BOOST_AUTO_TEST_CASE(an_order_is_a_permutation_that_its_seed_and_epoch_decide) {
  for (const int64_t count : {1, 2, 3, 63, 64, 65, 256, 1000, 4097}) {
    std::vector<int32_t> shuffled = order_of(count, {.seed = 7, .epoch = 0});
    std::ranges::sort(shuffled);
    BOOST_TEST((shuffled == order_of(count, {.shuffle = false})));
    BOOST_TEST(shuffled.back() == count - 1);
  }
  const std::set orders{order_of(23, {.shuffle = false}),
                        order_of(23, {.seed = 7, .epoch = 0}),
                        order_of(23, {.seed = 7, .epoch = 1}),
                        order_of(23, {.seed = 8, .epoch = 0}),
                        order_of(23, {.seed = 7, .epoch = uint64_t{1} << 32}),
                        order_of(23, {.seed = 7 + (uint64_t{1} << 32), .epoch = 0})};
  BOOST_TEST(orders.size() == 6);
}

BOOST_AUTO_TEST_CASE(each_pair_of_neighbours_is_equally_likely_in_an_order) {
  constexpr int64_t kDrawsPerPair = 20;
  for (const int64_t count : {5, 23, 70}) {
    const auto samples = numbered(count);
    const int64_t pairs = count * (count - 1);
    std::vector<double> seen(count * count);
    for (uint64_t epoch = 0; std::cmp_less(epoch, pairs * kDrawsPerPair); ++epoch) {
      const auto order = data::Batches(context, *samples, {.size = 2, .epoch = epoch}).indices(0);
      ++seen[order[0] * count + order[1]];
    }
    double chi_square = 0;
    for (int64_t pair = 0; pair < count * count; ++pair) {
      if (pair / count == pair % count) continue;
      chi_square += std::pow(seen[pair] - kDrawsPerPair, 2) / kDrawsPerPair;
    }
    const auto freedom = static_cast<double>(pairs - 1);
    BOOST_TEST(std::abs(chi_square - freedom) < 4 * std::sqrt(2 * freedom));
  }
}

BOOST_AUTO_TEST_SUITE_END()
