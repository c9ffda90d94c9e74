#include <dlpack/dlpack.h>

#include "ferrule/dlpack.hpp"
#include "samples.hpp"
#include "support/files.hpp"

using namespace ferrule;

namespace parameter_copies_test {

void train(const Parameter& parameter) {
  const Tape tape;
  optim::Sgd({parameter}, {.learning_rate = 1}).step(tape.gradients(sum(parameter)));
}

float average(const Tensor& x) { return mean(x).item(); }

}  // namespace parameter_copies_test

BOOST_FIXTURE_TEST_SUITE(parameter_copies_test, test::OnReference)

BOOST_AUTO_TEST_CASE(an_assigned_parameter_parts_at_the_first_write_to_either) {
  for (const int64_t size : {1, 1000}) {
    const Parameter live(context.full({size}, 5));
    const Parameter best(context.zeros({size}));
    const Tensor view = live.value().slice(0, 0, 1);
    best.assign(live);
    train(live);
    BOOST_TEST(average(live) == 4);
    BOOST_TEST(average(view) == 4);
    BOOST_TEST(average(best) == 5);
    best.assign(live);
    train(best);
    BOOST_TEST(average(live) == 4);
    BOOST_TEST(average(best) == 3);
  }
}

BOOST_AUTO_TEST_CASE(parameters_made_from_one_tensor_part) {
  for (const Tensor& initial : {context.zeros({1000}), context.full({1000}, 0),
                                context.full({3, 1000}, 0).slice(0, 1, 2)}) {
    const Parameter a(initial);
    const Parameter b(initial);
    const Parameter c = Parameter::buffer(initial);
    train(a);
    fill_in_place(initial, 7);
    train(a);
    BOOST_TEST(average(a) == -2);
    BOOST_TEST(average(b) == 0);
    BOOST_TEST(average(c) == 0);
    BOOST_TEST(average(initial) == 7);
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_copied_before_a_write_and_then_only_what_the_writer_views) {
  const Tensor whole = context.ones({10, 1000});
  const size_t before = live_bytes();
  const Parameter all(whole);
  const Parameter row(whole.slice(0, 3, 4));
  const Parameter lazy(context.zeros({1000}));
  BOOST_TEST(live_bytes() == before);
  BOOST_TEST(lazy.value().is_placeholder());
  fill_in_place(row, 2);
  BOOST_TEST(live_bytes() == before + 4000);

  const Parameter sole(context.ones({1000}));
  const void* address = sole.value().data();
  train(sole);
  BOOST_TEST(sole.value().data() == address);
}

BOOST_AUTO_TEST_CASE(loading_copies_nothing_and_two_networks_of_one_file_part) {
  const test::TempDir folder;
  const std::string path = folder.path() / "w.safetensors";
  save_weights({{"w", Parameter(context.ones({1000}))}}, path);
  const std::vector<TensorFile> file{read_safetensors(context, path)};
  const Parameter a(context.zeros({1000}));
  const Parameter b(context.zeros({1000}));
  const size_t before = live_bytes();
  load_weights({{"w", a}}, file);
  b.assign(a);
  BOOST_TEST(live_bytes() == before);
  train(a);
  BOOST_TEST(average(a) == 0);
  BOOST_TEST(average(b) == 1);
}

BOOST_AUTO_TEST_CASE(writes_by_another_library_reach_one_tensor_alone) {
  const Parameter live(context.ones({1000}));
  const Parameter earlier(live.value());
  DLManagedTensor* exported = to_dlpack(live);
  const Parameter later(live.value());
  static_cast<float*>(exported->dl_tensor.data)[0] = 1001;
  exported->deleter(exported);
  BOOST_TEST(average(live) == 2);
  BOOST_TEST(average(earlier) == 1);
  BOOST_TEST(average(later) == 1);
}

BOOST_AUTO_TEST_CASE(backward_notices_a_write_by_another_library) {
  for (const bool exported_first : {false, true}) {
    const Tensor x = variable({1, 2});
    const Tensor factor = floats({3, 4});
    DLManagedTensor* exported = exported_first ? to_dlpack(factor) : nullptr;
    const Tape tape;
    const Tensor loss = sum(x * factor);
    if (!exported_first) exported = to_dlpack(factor);
    CHECK_VALUES(tape.gradients(loss)[x], {3, 4});
    static_cast<float*>(exported->dl_tensor.data)[1] = 5;
    exported->deleter(exported);
    CHECK_ERROR(InputError, tape.gradients(loss), "has been changed in place");
  }
}

BOOST_AUTO_TEST_SUITE_END()
