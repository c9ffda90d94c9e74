#include <fstream>

#include "ferrule/registry.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using test::statistics;

namespace device_test {

struct Counters {
  uint64_t unreleased_bytes = 0;
  uint64_t bad_handles = 0;
  uint64_t uploads = 0;
  uint64_t downloads = 0;
};

/// Every test ends by checking that each of its devices was destroyed with no buffer left.
class Devices {
 public:
  Registry registry(uint64_t capacity = UINT64_MAX) {
    Registry made = Registry::load();
    made.backends.push_back(
        {.name = "device",
         .candidates = {test::test_plugin("device_plugin")},
         .options = {{"capacity", std::to_string(capacity)}, {"report", report(opened_++)}}});
    made.chain = {"device", "reference"};
    return made;
  }
  Context open(const ContextOptions& options = {}) {
    return Context::from_registry(registry(), options);
  }

  Counters counters(int device) const {
    Counters read;
    std::ifstream file(report(device));
    file >> read.unreleased_bytes >> read.bad_handles >> read.uploads >> read.downloads;
    BOOST_TEST(file.good(), "device " << device << " was destroyed");
    return read;
  }

  void teardown() const {
    for (int device = 0; device < opened_; ++device) {
      BOOST_TEST(counters(device).unreleased_bytes == 0U);
      BOOST_TEST(counters(device).bad_handles == 0U);
    }
  }

  test::TempDir folder;

 private:
  std::string report(int device) const { return folder.path() / std::to_string(device); }

  int opened_ = 0;
};

bool on_device(const Tensor& tensor) {
  return test::error_from<InputError>([&] { tensor.data(); }).find("not in host memory") !=
         std::string::npos;
}

Tensor host_tensor(const Context& context, const Shape& shape, std::vector<float> values) {
  const auto owner = std::make_shared<std::vector<float>>(std::move(values));
  return context.borrow(shape, DType::f32, std::as_writable_bytes(std::span(*owner)), owner);
}

enum class Update { sgd, adam, sgd_on_host_parameters };

/// The loss of each step. A frozen block makes the optimizer write strided views.
std::vector<float> train(const Context& context, Update update) {
  const nn::Layer network =
      nn::sequential(context, nn::input({1, 4, 4}), nn::conv2d(2), nn::relu(), nn::flatten(),
                     nn::dense(6).named("hidden"), nn::relu(), nn::dense(3));
  if (update == Update::sgd_on_host_parameters) {
    for (const Parameter& parameter : network.parameters()) {
      const Tensor& value = parameter;
      parameter.assign(host_tensor(context, value.shape(), value.to_vector()));
    }
  }
  network.parameter("hidden.weight").freeze({{1, 2}, {4, 5}});
  optim::Sgd sgd(network.parameters(), {.learning_rate = 0.1, .momentum = 0.9});
  optim::Adam adam(network.parameters(), {.learning_rate = 0.05});
  const Tensor images = context.random({6, 1, 4, 4}, Distribution::normal(0, 1));
  const Tensor labels = context.from_data<int32_t>({6}, {0, 1, 2, 2, 1, 0});
  std::vector<float> losses;
  for (int step = 0; step < 30; ++step) {
    const Tape tape;
    const Tensor loss = cross_entropy(network(images), labels);
    (update == Update::adam ? static_cast<optim::Optimizer&>(adam) : sgd)
        .step(tape.gradients(loss));
    losses.push_back(loss.item());
  }
  return losses;
}

// The device borrows the reference's arithmetic, so any difference comes from a transfer.
void check_trains_like_reference(const Context& context, Update update) {
  const std::vector<float> losses = train(context, update);
  BOOST_TEST(losses == train(test::context(), update), boost::test_tools::per_element());
  BOOST_TEST(losses.back() < losses.front() / 2);
}

}  // namespace device_test

BOOST_FIXTURE_TEST_SUITE(device_test, Devices)

BOOST_AUTO_TEST_CASE(trains_with_its_own_optimizer_step) {
  const Context context = open();
  check_trains_like_reference(context, Update::sgd);
  BOOST_TEST(statistics(context, "sgd_step", "device").calls > 0U);
  BOOST_TEST(statistics(context, "sgd_step", "reference").calls == 0U);
  BOOST_TEST(statistics(context, "linear", "device").calls == 60U);
  BOOST_TEST(statistics(context, "conv2d", "reference").fallbacks == 30U);
  BOOST_TEST(context.memory_statistics().live_bytes == 0U);
}

BOOST_AUTO_TEST_CASE(the_host_updates_parameters_on_the_device) {
  const Context context = open();
  check_trains_like_reference(context, Update::adam);
  BOOST_TEST(statistics(context, "adam_step", "reference").fallbacks > 0U);
}

BOOST_AUTO_TEST_CASE(the_device_updates_parameters_on_the_host) {
  const Context context = open();
  check_trains_like_reference(context, Update::sgd_on_host_parameters);
  BOOST_TEST(statistics(context, "sgd_step", "reference").calls == 0U);
}

BOOST_AUTO_TEST_CASE(trains_when_only_routes_name_it) {
  Registry routed = registry();
  routed.chain = {"reference"};
  routed.routes = {{"linear", "device"}, {"matmul", "device"}, {"sgd_step", "device"}};
  const Context context = Context::from_registry(routed);
  check_trains_like_reference(context, Update::sgd);
  BOOST_TEST(statistics(context, "linear", "device").calls == 60U);
}

BOOST_AUTO_TEST_CASE(values_move_only_where_an_op_falls_back) {
  {
    const Context context = open();
    const Tensor x = context.from_data({2, 2}, {1, -2, 3, -4});
    const Tensor square = matmul(x, x.transpose()) + x;
    BOOST_TEST(on_device(square));
    CHECK_VALUES(neg(abs(neg(square))), {-6, -9, -14, -21});
    BOOST_TEST(statistics(context, "abs", "reference").fallbacks == 1U);
    BOOST_TEST(statistics(context, "neg", "device").fallbacks == 0U);
  }
  BOOST_TEST(counters(0).uploads == 2U);
  BOOST_TEST(counters(0).downloads == 2U);
}

BOOST_AUTO_TEST_CASE(strict_mode_stages_but_refuses_to_fall_back) {
  const Context context = open({.strict = true});
  const Tensor x = context.from_data({2, 2}, {1, -2, 3, -4});
  CHECK_VALUES(relu(x.transpose()), {1, 3, 0, 0});
  CHECK_VALUES(relu(x.cast(DType::f16).transpose()), {1, 3, 0, 0});
  CHECK_ERROR(UnsupportedError, abs(x),
              "backend \"device\" lacks this op, and strict mode allows no fallback");
  CHECK_ERROR(UnsupportedError, neg(x.cast(DType::i32)), "backend \"device\" declines this call");
}

BOOST_AUTO_TEST_CASE(strided_writes_leave_the_elements_between_alone) {
  const Context context = open();
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  for (const Tensor& x : {context.from_data({2, 3}, values), host_tensor(context, {2, 3}, values),
                          context.from_data({2, 3}, values).cast(DType::f16)}) {
    clamp_in_place(x.slice(1, 0, 3, 2), 2, 5);  // on the host
    fill_in_place(x.slice(1, 1, 2), 9);         // on the device
    CHECK_VALUES(x, {2, 9, 3, 4, 9, 5});
    slice_write_in_place(x, x.slice(1, 0, 2), {0, 1});
    CHECK_VALUES(x.transpose(), {2, 4, 2, 4, 9, 9});
    CHECK_VALUES(abs(broadcast(x.slice(0, 1, 2).slice(1, 1, 3), {2, 2})), {4, 9, 4, 9});
  }
}

BOOST_AUTO_TEST_CASE(bytes_pass_through_views) {
  const Tensor x = open().zeros({2, 3});
  const std::vector<float> column{7, 8};
  x.slice(1, 1, 2).write_bytes(std::as_bytes(std::span(column)));
  CHECK_VALUES(x, {0, 7, 0, 0, 8, 0});
  BOOST_TEST((std::ostringstream() << x.transpose()).str() == "f32[3, 2] {0, 0, 7, 8, 0, 0}");
  CHECK_ERROR(InputError, x.mutable_data(), "use read_bytes or write_bytes");
}

BOOST_AUTO_TEST_CASE(empty_tensors_need_no_buffer) {
  const Context context = open();
  const Tensor empty = context.zeros({2, 0});
  BOOST_TEST(neg(abs(empty)).to_vector().empty());
  CHECK_VALUES(matmul(empty, empty.transpose()), {0, 0, 0, 0});
}

BOOST_AUTO_TEST_CASE(placeholders_materialize_on_the_device) {
  const Context context = Context::from_registry(registry(1024));
  const Tensor never_read = context.zeros({1 << 20});
  const Tensor computed_on_host =
      context.placeholder({2}, DType::f32, [&] { return abs(context.full({2}, -3)); });
  CHECK_VALUES(computed_on_host + context.zeros({2}), {3, 3});
  BOOST_TEST(on_device(computed_on_host));
  BOOST_TEST(never_read.is_placeholder());
}

BOOST_AUTO_TEST_CASE(mapped_tensors_are_read_and_written_without_changing_the_file) {
  const std::vector<float> values{1, -2, 3};
  const std::string bytes(reinterpret_cast<const char*>(values.data()), 3 * sizeof(float));
  const auto path = folder.write("weights.bin", bytes);
  const Tensor x = open({.strict = true}).mapped({2}, DType::f32, path, 4);
  CHECK_VALUES(x * x, {4, 9});
  BOOST_TEST(on_device(copy(x)));
  fill_in_place(x.slice(0, 1, 2), 7);
  CHECK_VALUES(x, {-2, 7});
  BOOST_TEST(test::read_file(path) == bytes);
}

BOOST_AUTO_TEST_CASE(values_and_gradients_cross_between_two_devices) {
  const Tensor x = open().from_data({2, 2}, {1, 2, 3, 4}).set_requires_grad();
  const Tape tape;
  const Tensor moved = x.transpose().to(open());
  const Tensor gradient = tape.gradients(sum(moved * moved))[x];
  BOOST_CHECK(gradient.context() == x.context());
  CHECK_VALUES(gradient, {2, 4, 6, 8});
}

BOOST_AUTO_TEST_CASE(tapes_replay_onto_and_from_it) {
  const std::array contexts{test::context(), open(), open()};
  for (const Context& recorded : contexts) {
    for (const Context& replayed : contexts) {
      const Tensor x = recorded.zeros({1, 2});
      const Tensor weight = recorded.from_data({2, 2}, {1, 2, 3, 4});
      Tape tape;
      const Tensor y = abs(linear(x, weight.transpose())) * 2;
      tape.stop();
      const Tensor again =
          tape.replay(replayed, {{x, recorded.from_data({1, 2}, {1, -1})}}, {y})[0];
      BOOST_CHECK(again.context() == replayed);
      CHECK_VALUES(again, {4, 4});
    }
  }
}

BOOST_AUTO_TEST_CASE(replayed_writes_reach_outside_tensors_and_their_views_in_any_memory) {
  const std::array contexts{test::context(), test::context(), open(), open()};
  for (const Context& recorded : contexts) {
    for (const Context& replayed : contexts) {
      const Tensor state = recorded.from_data({2}, {1, 2});
      const Tensor last = state.slice(0, 1, 2);
      Tape tape;
      slice_write_in_place(state, state + last);
      const Tensor y = neg(last);
      tape.stop();
      CHECK_VALUES(tape.replay(replayed, {}, {y})[0], {-8});
      CHECK_VALUES(state, {7, 8});
    }
  }
}

BOOST_AUTO_TEST_CASE(a_queued_failure_is_reported_by_the_next_read) {
  const Context context = open();
  const Tensor x = context.from_data({2}, {1, 2});
  const Tensor picked = gather(x, context.from_data<int32_t>({1}, {5}), 0);
  BOOST_CHECK_THROW(picked.item(), InputError);
  CHECK_VALUES(neg(x), {-1, -2});
}

BOOST_AUTO_TEST_CASE(a_profile_waits_for_each_queued_call) {
  const Context context = open({.profile = true});
  const Tensor index = context.from_data<int32_t>({1}, {5});
  BOOST_CHECK_THROW(gather(context.ones({2}), index, 0), InputError);
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_is_an_error_that_loses_nothing) {
  const Context context = Context::from_registry(registry(1000));
  CHECK_ERROR(Error, context.ones({300}),
              "allocate 1200 bytes: out of memory (backend \"device\")");

  const Tensor row = context.ones({1, 100});
  CHECK_VALUES(matmul(row, row.transpose()), {100});
  const Tensor wide = broadcast(row.transpose(), {100, 5});
  CHECK_ERROR(Error, matmul(row, wide),
              "allocate 2000 bytes: out of memory");  // the workspace
  CHECK_VALUES(sum(row), {100});

  const Tensor late = context.zeros({200});
  CHECK_ERROR(Error, late.to_vector(), "allocate 800 bytes: out of memory");
  BOOST_TEST(late.is_placeholder());
}

BOOST_AUTO_TEST_SUITE_END()
