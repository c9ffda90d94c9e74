#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace placeholder_test {

struct Counted {
  Context context = test::context();
  uint64_t allocations() const { return context.memory_statistics().allocations; }
  size_t live_bytes() const { return context.memory_statistics().live_bytes; }
  uint64_t materialized() const { return context.memory_statistics().materialized_placeholders; }
};

class ZerosOnlyFactory : public StorageFactory {
 public:
  Tensor zeros(const Context& context, const Shape& shape, DType dtype) override {
    ++calls;
    auto bytes = std::make_shared<std::vector<std::byte>>(byte_size(shape, dtype));
    return context.borrow(shape, dtype, *bytes, bytes);
  }
  int calls = 0;
};

bool builds_eight_billion_parameters() {
  const Context context = Context::open({.threads = 2});
  std::vector<nn::Layer> layers;
  layers.reserve(30);
  for (int block = 0; block < 30; ++block) {
    layers.push_back(nn::sequential(nn::dense(16384), nn::relu()));
  }
  const nn::Layer network = nn::sequential(layers).build(context, nn::input({16384}));
  const optim::Adam adam(network.parameters());
  const MemoryStatistics memory = context.memory_statistics();
  return network.parameter_count() == 30 * (int64_t{16384} * 16384 + 16384) &&
         memory.allocations == 0 && memory.peak_bytes == 0;
}

}  // namespace placeholder_test

BOOST_FIXTURE_TEST_SUITE(placeholder_test, Counted)

BOOST_AUTO_TEST_CASE(shape_access_views_and_printing_allocate_nothing) {
  const Tensor x = context.zeros({1000, 1000});
  BOOST_TEST(x.shape() == (Shape{1000, 1000}));
  BOOST_TEST(x.dtype() == DType::f32);
  BOOST_TEST(x.byte_size() == 4000000U);
  const Tensor view = x.transpose().slice(0, 10, 20).reshape({2, 5, 1000});
  std::ostringstream text;
  text << view;
  BOOST_TEST(text.str() == "f32[2, 5, 1000] placeholder");
  BOOST_TEST(x.is_placeholder());
  BOOST_TEST(allocations() == 0U);
}

BOOST_AUTO_TEST_CASE(first_read_gives_zeros_in_one_cached_buffer) {
  const Tensor x = context.zeros({100});
  CHECK_VALUES(x, std::vector<double>(100, 0));
  const void* buffer = x.data();
  CHECK_VALUES(x.slice(0, 3, 5), {0, 0});
  BOOST_TEST(x.data() == buffer);
  BOOST_TEST(!x.is_placeholder());
  BOOST_TEST(allocations() == 1U);
  BOOST_TEST(live_bytes() == 400U);
}

BOOST_AUTO_TEST_CASE(a_reused_buffer_is_cleared) {
  context.ones({100000});
  CHECK_VALUES(amax(context.zeros({100000})), {0});
}

BOOST_AUTO_TEST_CASE(writes_stick_and_reach_earlier_views) {
  const Tensor x = context.zeros({4});
  const Tensor tail = x.slice(0, 2, 4);
  slice_write_in_place(x, context.from_data({2}, {7, 8}), {1});
  CHECK_VALUES(x, {0, 7, 8, 0});
  CHECK_VALUES(tail, {8, 0});
  BOOST_TEST(materialized() == 1U);
}

BOOST_AUTO_TEST_CASE(instances_are_independent) {
  const Tensor first = context.zeros({2});
  const Tensor second = context.zeros({2});
  fill_in_place(first, 5);
  BOOST_TEST(second.is_placeholder());
  CHECK_VALUES(second, {0, 0});

  const Tensor deferred = context.placeholder({2}, DType::f32, [&] { return Tensor(first); });
  fill_in_place(deferred, 6);
  CHECK_VALUES(first, {5, 5});
}

BOOST_AUTO_TEST_CASE(every_dtype_works) {
  for (unsigned id = 0; id < FERRULE_DTYPE_COUNT; ++id) {
    const auto dtype = static_cast<DType>(id);
    const Tensor x = context.zeros({2, 256}, dtype);
    BOOST_TEST(allocations() == id);
    std::vector<std::byte> bytes(x.byte_size(), std::byte{1});
    x.read_bytes(bytes);
    BOOST_TEST(static_cast<size_t>(std::ranges::count(bytes, std::byte{0})) == bytes.size());
    BOOST_TEST(allocations() == id + 1);
  }
}

BOOST_AUTO_TEST_CASE(a_custom_factory_falls_back_to_its_zeros) {
  const auto factory = std::make_shared<ZerosOnlyFactory>();
  const Context custom = Context::open({.factory = factory});
  const Tensor x = custom.zeros({3});
  BOOST_TEST(factory->calls == 1);
  BOOST_TEST(!x.is_placeholder());
  CHECK_VALUES(x, {0, 0, 0});
  CHECK_VALUES(custom.full({2}, 3), {3, 3});
  BOOST_TEST(factory->calls == 2);

  const auto weight = [](const Context& owner) {
    return nn::sequential(owner, nn::input({3}), nn::dense(2)).parameter("0.weight").value();
  };
  BOOST_TEST(weight(custom).to_vector() == weight(context).to_vector());
}

BOOST_AUTO_TEST_CASE(substitution_never_materializes) {
  // Only a tensor of a few bytes is copied when it is assigned.
  constexpr int64_t kWidth = 40;
  const nn::Layer network =
      nn::sequential(context, nn::input({2}), nn::dense(kWidth).named("head"));
  BOOST_TEST(allocations() == 0U);
  network.parameter("head.weight")
      .assign(context.from_data({kWidth, 2}, std::vector(2 * kWidth, 2.0F)));
  network.parameter("head.bias").assign(context.from_data({kWidth}, std::vector(kWidth, 1.0F)));
  BOOST_TEST(allocations() == 2U);
  BOOST_TEST(network(context.from_data({1, 2}, {10, 100})).to_vector() ==
             std::vector(kWidth, 221.0F));
  BOOST_TEST(materialized() == 0U);
}

BOOST_AUTO_TEST_CASE(failed_deferred_values_leave_a_placeholder) {
  const Tensor x = context.placeholder({2}, DType::f32, [&] { return context.ones({3}); });
  CHECK_ERROR(InputError, x.data(), "it is f32[2], but its deferred values are f32[3]");
  BOOST_TEST(x.is_placeholder());
}

BOOST_AUTO_TEST_CASE(eight_billion_parameters_build_within_one_gigabyte,
                     *boost::unit_test::label("memory")) {
  const pid_t child = fork();
  BOOST_REQUIRE(child >= 0);
  if (child == 0) {
    const rlimit limit{1U << 30, 1U << 30};
    if (setrlimit(RLIMIT_AS, &limit) != 0) _exit(2);
    _exit(builds_eight_billion_parameters() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
}

BOOST_AUTO_TEST_SUITE_END()
