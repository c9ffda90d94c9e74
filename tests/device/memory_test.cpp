#include <fstream>
#include <numeric>

#include "device/metered.hpp"
#include "ferrule/ferrule.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace memory_test {

std::vector<float> counting(int64_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

struct Files : test::MeteredDevice {
  /// Counts from 0.
  Tensor mapped(const Context& context, const Shape& shape) {
    const std::vector<float> values = counting(shape.element_count());
    const std::string bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    path = folder.write(std::to_string(++files), bytes);
    return context.mapped(shape, DType::f32, path);
  }

  /// Of the last file's mapping.
  int64_t resident_kilobytes() const {
    std::ifstream maps("/proc/self/smaps");
    std::string word;
    while (maps >> word && word != std::filesystem::canonical(path)) continue;
    while (maps >> word && word != "Rss:") continue;
    int64_t kilobytes = -1;
    maps >> kilobytes;
    return kilobytes;
  }

  test::TempDir folder;
  std::string path;
  int files = 0;
};

/// Views of a [4, 6, 8] tensor that have gaps.
std::vector<Tensor> gapped_views(const Tensor& x) {
  return {x.slice(1, 1, 3), x.slice(2, 1, 8, 3), x.slice(1, 2, 5).permute({2, 0, 1}),
          x.slice(0, 0, 4, 2).slice(2, 7, 8)};
}

}  // namespace memory_test

BOOST_FIXTURE_TEST_SUITE(memory_test, Files)

BOOST_AUTO_TEST_CASE(a_mapped_tensor_is_uploaded_once_for_its_views_and_parameters) {
  const Tensor x = mapped(open(), {3, 2});
  const Parameter tied(x);
  const Meter cost = cost_of([&] {
    CHECK_VALUES(neg(x), {0, -1, -2, -3, -4, -5});
    CHECK_VALUES(neg(x.transpose()), {0, -2, -4, -1, -3, -5});
    CHECK_VALUES(neg(x.slice(0, 1, 3).slice(1, 1, 2)), {-3, -5});
    CHECK_VALUES(sum(tied), {15});
  });
  BOOST_TEST(cost.uploaded_bytes == x.byte_size());
}

BOOST_AUTO_TEST_CASE(a_part_of_a_mapped_tensor_is_uploaded_alone_until_the_whole_is_less) {
  const Tensor x = mapped(open(), {100, 10});
  const Meter parts = cost_of([&] {
    for (int repeat = 0; repeat < 2; ++repeat) {
      CHECK_VALUES(sum(x.slice(0, 1, 2)), {145});
      CHECK_VALUES(sum(x.slice(1, 0, 1)), {49500});
    }
  });
  BOOST_TEST(parts.uploaded_bytes == (10U + 100) * 4);
  const Meter windows = cost_of([&] {
    for (int64_t row = 0; row < 50; ++row) {
      BOOST_TEST(amax(x.slice(0, row, row + 50)).item() == (row + 50) * 10 - 1);
    }
  });
  BOOST_TEST(windows.uploaded_bytes < 2 * x.byte_size());
}

BOOST_AUTO_TEST_CASE(a_transposed_weight_is_packed_once_for_a_device_that_declines_strides) {
  const Tensor x = mapped(open({{"contiguous", ""}}), {3, 2});
  const Meter cost = cost_of([&] {
    for (int repeat = 0; repeat < 2; ++repeat) {
      CHECK_VALUES(neg(x.transpose()), {0, -2, -4, -1, -3, -5});
    }
  });
  BOOST_TEST(cost.uploaded_bytes == x.byte_size());
  CHECK_VALUES(x + x.slice(0, 0, 1), {0, 2, 2, 4, 4, 6});
}

BOOST_AUTO_TEST_CASE(uploaded_pages_leave_the_process_and_still_read_right) {
  const Tensor x = mapped(open({{"lacks", " abs "}}), {1 << 16});
  BOOST_TEST(amax(x).item() == 65535);
  BOOST_TEST(resident_kilobytes() == 0);
  BOOST_TEST(abs(x).to_vector() == counting(1 << 16));
  BOOST_TEST(resident_kilobytes() == 256);
}

BOOST_AUTO_TEST_CASE(writes_and_assignments_outdate_an_upload) {
  const Context context = open();
  const Tensor x = mapped(context, {4});
  const Parameter parameter(x);
  CHECK_VALUES(neg(x), {0, -1, -2, -3});
  fill_in_place(x.slice(0, 1, 2), 7);
  CHECK_VALUES(neg(x), {0, -7, -2, -3});
  static_cast<float*>(x.mutable_data())[0] = 5;
  CHECK_VALUES(neg(x), {-5, -7, -2, -3});
  CHECK_VALUES(neg(parameter), {0, -1, -2, -3});
  parameter.assign(mapped(context, {8}).slice(0, 4, 8));
  CHECK_VALUES(neg(parameter), {-4, -5, -6, -7});
}

BOOST_AUTO_TEST_CASE(an_upload_ends_with_its_tensor_or_its_context) {
  Tensor survivor;
  {
    const Context context = open();
    CHECK_VALUES(sum(mapped(context, {100})), {4950});
    BOOST_TEST(context.memory_statistics().live_bytes == 0U);
    const Tensor x = mapped(context, {3});
    CHECK_VALUES(sum(x), {3});
    survivor = x.to(test::context());
  }
  BOOST_TEST(meter.held_bytes == 0U);
  CHECK_VALUES(survivor, {0, 1, 2});
}

BOOST_AUTO_TEST_CASE(a_full_device_gives_up_its_pool_and_its_uploads) {
  const Context context = open({{"capacity", "1000"}});
  const std::array weights{mapped(context, {100}), mapped(context, {101}), mapped(context, {102})};
  for (int repeat = 0; repeat < 2; ++repeat) {
    for (const Tensor& weight : weights) BOOST_TEST(amax(weight).item() == weight.shape(0) - 1);
  }
  CHECK_VALUES(sum(context.ones({249})), {249});
  CHECK_VALUES(sum(context.ones({248})), {248});
  CHECK_ERROR(Error, context.ones({251}), "allocate 1004 bytes: out of memory");
}

BOOST_AUTO_TEST_CASE(buffers_are_reused_while_their_last_users_are_queued) {
  const Context context = open();
  Tensor x = context.zeros({2});
  const Meter cost = cost_of([&] {
    for (int step = 1; step <= 100; ++step) x = x + context.from_data({2}, {1, 1.0F * step});
  });
  BOOST_TEST(cost.allocations == 3U);
  BOOST_TEST(cost.waits == 0U);
  CHECK_VALUES(x, {100, 5050});
}

BOOST_AUTO_TEST_CASE(the_pool_keeps_to_the_limit_and_to_twice_the_peak) {
  const Context context = open();
  for (int64_t size = 1; size <= 100; ++size) context.ones({size});
  BOOST_TEST(meter.held_bytes <= 2U * 400);
  context.limit_buffer_cache(500);
  BOOST_TEST(meter.held_bytes == 400U);
  context.limit_buffer_cache(0);
  context.ones({10});
  BOOST_TEST(meter.held_bytes == 0U);
}

BOOST_AUTO_TEST_CASE(emptying_the_pool_keeps_its_limit) {
  const Context context = open();
  context.limit_buffer_cache(500);
  context.ones({100});
  BOOST_TEST(meter.held_bytes == 400U);
  context.empty_buffer_cache();
  BOOST_TEST(meter.held_bytes == 0U);
  context.ones({100});
  context.ones({110});
  BOOST_TEST(meter.held_bytes == 440U);
}

BOOST_AUTO_TEST_CASE(scalars_and_zeros_cost_no_upload) {
  const Context context = open();
  context.ones({32});  // leaves a dirty buffer in the pool
  const Meter cost = cost_of([&] {
    CHECK_VALUES(sum(2 * context.zeros({32}) + 0.5), {16});
    CHECK_VALUES(sum(unpack_bits(context.zeros({16, 64}, DType::bits))), {0});
    CHECK_VALUES(context.zeros({3}, DType::f16) - 1, {-1, -1, -1});
  });
  BOOST_TEST(cost.uploaded_bytes == 0U);
  CHECK_VALUES(open({{"lacks", " fill "}}).zeros({2}) + 3, {3, 3});
}

BOOST_AUTO_TEST_CASE(indices_are_read_without_a_wait_until_they_are_written) {
  const Tensor x = open().from_data<int32_t>({3}, {1, 2, 3});
  const Meter cost = cost_of([&] { BOOST_TEST(x.slice(0, 1, 2).item<int32_t>() == 2); });
  BOOST_TEST(cost.waits == 0U);
  fill_in_place(x, 9);
  BOOST_TEST(x.slice(0, 1, 2).item<int32_t>() == 9);
}

BOOST_AUTO_TEST_CASE(a_view_with_gaps_crosses_as_its_live_bytes) {
  for (const bool has_copy : {true, false}) {
    for (size_t index = 0; index < 4; ++index) {
      const Context context = open({{"lacks", has_copy ? " clamp " : " clamp copy "}});
      const Tensor whole = context.from_data({4, 6, 8}, counting(192));
      const Tensor expected = test::context().from_data({4, 6, 8}, counting(192));
      const Tensor view = gapped_views(whole)[index];
      const Meter cost = cost_of([&] { clamp_in_place(view, 50, 100); });
      BOOST_TEST(cost.downloaded_bytes == view.byte_size());
      BOOST_TEST(cost.uploaded_bytes == view.byte_size());
      if (has_copy) BOOST_TEST(cost.transfers == 2U);
      clamp_in_place(gapped_views(expected)[index], 50, 100);
      BOOST_TEST(whole.to_vector() == expected.to_vector());

      const Tensor on_host = gapped_views(expected)[index];
      const Meter trip = cost_of([&] {
        BOOST_TEST(broadcast(unsqueeze(view, 0), {2, view.shape(0), view.shape(1), view.shape(2)})
                       .to_vector() == concat({on_host, on_host}).to_vector());
        BOOST_TEST(on_host.to(context).to_vector() == on_host.to_vector());
      });
      BOOST_TEST(trip.uploaded_bytes == view.byte_size());
      BOOST_TEST(trip.downloaded_bytes == 2 * view.byte_size());
    }
  }
}

BOOST_AUTO_TEST_CASE(thousands_of_small_gaps_go_in_one_transfer_without_a_copy_kernel) {
  const Tensor x = open({{"lacks", " clamp copy "}}).from_data({10000}, counting(10000));
  BOOST_TEST(cost_of([&] { clamp_in_place(x.slice(0, 0, 10000, 2), 0, 0); }).transfers == 3U);
  CHECK_VALUES(sum(x), {5000 * 5000});
}

BOOST_AUTO_TEST_CASE(a_deferred_error_names_its_backend_and_spoils_no_weight) {
  const Context context = open();
  const Tensor weight = mapped(context, {2});
  const Tensor picked = neg(gather(weight, context.from_data<int32_t>({1}, {5}), 0));
  CHECK_ERROR(InputError, picked.item(), "(backend \"device\")");
  CHECK_VALUES(neg(weight), {0, -1});
}

BOOST_AUTO_TEST_CASE(statistics_agree_with_the_device_and_give_a_fallback_its_cost) {
  const Context context = open({{"lacks", " abs "}});
  CHECK_VALUES(sum(abs(context.from_data({3}, {1, -2, 3}))), {6});
  const DeviceStatistics device = device_statistics(context).at(0);
  BOOST_TEST(device.uploads.bytes == meter.uploaded_bytes);
  BOOST_TEST(device.downloads.bytes == meter.downloaded_bytes);
  BOOST_TEST(device.allocations.calls == meter.allocations);
  BOOST_TEST(device.waits.calls == meter.waits);
  const std::vector<FallbackCost> costs = fallback_costs(context);
  BOOST_REQUIRE(costs.size() == 1U);
  BOOST_TEST(costs[0].op == "abs");
  BOOST_TEST(costs[0].transfers.bytes == 2U * 12);
}

BOOST_AUTO_TEST_SUITE_END()
