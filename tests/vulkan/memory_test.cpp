#include "vulkan/machine.hpp"

using namespace ferrule;
using test::counting;

namespace memory_test {

/// Small tensors, and one that takes several staged copies.
void check_round_trips(const Context& context) {
  for (const int32_t count : {1, 67, 3'000'001, 5}) {
    const Tensor x = context.from_data({count}, counting(count));
    const Tensor y = x + 7;
    const Tensor z = y + 1;
    BOOST_TEST((z.to_vector<int32_t>() == counting(count, 8)));
    BOOST_TEST((y.to_vector<int32_t>() == counting(count, 7)));
    BOOST_TEST((x.to_vector<int32_t>() == counting(count)));
    BOOST_TEST(z.slice(0, count - 1, count).item<int32_t>() == count + 7);
  }
}

}  // namespace memory_test

BOOST_FIXTURE_TEST_SUITE(memory_test, test::Machine)

BOOST_AUTO_TEST_CASE(a_discrete_card_is_reached_through_staging) {
  use_discrete_card();
  check_round_trips(open());
}

BOOST_AUTO_TEST_CASE(memory_that_is_not_coherent_is_flushed) {
  use_incoherent_chip();
  check_round_trips(open());
}

BOOST_AUTO_TEST_CASE(small_tensors_share_an_allocation) {
  const Context context = open();
  std::vector<Tensor> tensors;
  const auto cost = cost_of([&] {
    for (int32_t i = 0; i < 5000; ++i) tensors.push_back(context.from_data({9}, counting(9, i)));
  });
  BOOST_TEST(cost.allocations == 1);
  for (int32_t i = 0; i < 5000; i += 499)
    BOOST_TEST(tensors[i].to_vector<int32_t>() == counting(9, i));
}

// llvmpipe's descriptors reach 128 MiB, and a dispatch may have 65,535 groups.
BOOST_AUTO_TEST_CASE(a_tensor_may_exceed_a_storage_buffer) {
  constexpr int64_t kRows = 34'000;
  const Context context = open();
  const Tensor large =
      context.from_data({kRows, 1}, counting(kRows)) + context.from_data({1000}, counting(1000));
  BOOST_TEST(large.slice(0, kRows - 1, kRows).to_vector<int32_t>() == counting(1000, kRows - 1));
  BOOST_TEST(large.slice(1, 999, 1000).to_vector<int32_t>() == counting(kRows, 999));
  BOOST_TEST(driver.counts.most_groups <= 65535U);
}

BOOST_AUTO_TEST_CASE(mapped_weights_are_imported_only_where_memory_is_unified) {
  constexpr int64_t kCount = 100'000;
  const std::vector<int32_t> values = counting(kCount + 2);
  const test::TempDir folder;
  const std::string path =
      folder.write("weights", {reinterpret_cast<const char*>(values.data()), values.size() * 4});
  const auto imports = [&](const Options& options) {
    const Context context = open(options);
    const Tensor weights = context.mapped({kCount}, DType::i32, path, 8);
    return cost_of([&] { BOOST_TEST(((weights + 1).to_vector<int32_t>() == counting(kCount, 3))); })
        .imports;
  };
  BOOST_TEST(imports({}) == 1);
  BOOST_TEST(imports({{"disable", "import"}}) == 0);
  use_discrete_card();
  BOOST_TEST(imports({}) == 0);
}

BOOST_AUTO_TEST_CASE(the_cap_is_kept_and_named) {
  const Context context = open({{"memory", "4M"}});
  Tensor first = context.ones({700'000});
  BOOST_TEST(device_of(context)->free_bytes < 1'500'000U);
  CHECK_ERROR(Error, context.ones({700'000}), "option 'memory' allows 4.0 MiB");
  first = {};
  BOOST_TEST(sum(context.ones({900'000})).item() == 900'000);
}

BOOST_AUTO_TEST_CASE(a_driver_that_runs_out_is_reported_and_survived) {
  const Context context = open();
  driver.largest_allocation = 1 << 20;
  CHECK_ERROR(Error, context.ones({1 << 20}), "the driver has no more");
  BOOST_TEST(sum(context.ones({1000})).item() == 1000);
}

BOOST_AUTO_TEST_SUITE_END()
