#include "dispatch/context_state.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"
#include "tensor/state.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(elementwise_call_test)

BOOST_AUTO_TEST_CASE(a_call_inherits_nothing_from_the_one_before) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const Tensor cube = context.from_data({2, 1, 2}, {1, -2, 3, -4});
    const Tensor line = context.from_data({4}, {5, 6, 7, 8}).slice(0, 1, 4);
    const Tensor whole = context.from_data<int32_t>({2}, {-7, 9});
    CHECK_VALUES(10 - cube, {9, 12, 7, 14});
    CHECK_VALUES(line + line, {12, 14, 16});
    CHECK_VALUES(line - 1, {5, 6, 7});
    CHECK_VALUES(abs(cube), {1, 2, 3, 4});
    CHECK_VALUES(cube * cube, {1, 4, 9, 16});
    CHECK_VALUES(whole * whole, {49, 81});
    CHECK_VALUES(context.from_data({}, {3}) / 2, {1.5});
    BOOST_TEST(abs(context.ones({2, 0})).shape() == (Shape{2, 0}));
  }
}

BOOST_AUTO_TEST_CASE(operands_hold_zeros_beyond_their_rank) {
  const Context context = test::context("highway");
  abs(context.ones({2, 3, 4}));
  abs(context.ones({5}));
  const detail::Link& link = *detail::Access::state(context).links().front();
  for (const FerruleTensor& operand : link.frame.uniform_operands) {
    const std::array<int64_t, FERRULE_MAX_RANK> shape{5};
    const std::array<int64_t, FERRULE_MAX_RANK> strides{1};
    BOOST_TEST(std::ranges::equal(operand.shape, shape));
    BOOST_TEST(std::ranges::equal(operand.strides, strides));
  }
}

BOOST_AUTO_TEST_CASE(bad_calls_are_refused_and_leave_the_context_usable) {
  const Context context = test::context("highway");
  const Tensor x = context.from_data({2}, {1, 2});
  const Tensor whole = context.from_data<int32_t>({2}, {1, 0});
  CHECK_ERROR(InputError, clamp(x, 2, 1), "min 2 is greater than max 1");
  CHECK_ERROR(InputError, relu(whole), "relu: it needs f32");
  CHECK_ERROR(InputError, pow(whole, whole), "pow: it needs f32");
  CHECK_ERROR(InputError, abs(pack_bits(x)), "unpack it first");
  CHECK_ERROR(InputError, x + whole, "dtypes");
  CHECK_ERROR(InputError, x + Tensor(), "input 1 is undefined");
  CHECK_ERROR(InputError, abs(Tensor()), "input 0 is undefined");
  CHECK_ERROR(InputError, whole / whole, "division by zero");
  std::vector<float> seen;
  std::thread([&] { seen = (x + x).to_vector(); }).join();
  BOOST_TEST(seen == (std::vector<float>{2, 4}));
}

BOOST_AUTO_TEST_CASE(statistics_are_those_of_a_profiled_context) {
  const auto figures = [](bool profile) {
    const Context context = Context::open({.chain = {"highway"}, .profile = profile});
    const Tensor x = context.ones({100});
    const Tensor kept = abs(x + x) * 3;
    const MemoryStatistics memory = context.memory_statistics();
    std::vector<uint64_t> all{memory.live_bytes, memory.peak_bytes, memory.allocations};
    for (const OpStatistics& op : context.op_statistics()) all.push_back(op.calls);
    return all;
  };
  BOOST_TEST(figures(false) == figures(true), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()
