#include "faulty.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using test::faulty;

namespace verify_test {

struct Verified : test::SuiteRuns {
  Context open(const std::string& backend) const {
    Context context = Context::open({.chain = {backend, "reference"}});
    conformance::verify(context, failures);
    return context;
  }

  /// Checks the one saved case, and the command that ends the message.
  void check_repeats(const std::string& backend, const std::string& message,
                     const std::string& check) const {
    const conformance::Report report = run(backend, {.cases = failures});
    BOOST_REQUIRE(report.results.size() == 1U);
    BOOST_TEST(report.results[0].check == check);
    const Outcome pasted = paste(message.substr(message.rfind("ferrule conformance")));
    BOOST_TEST(pasted.status == 1, message << " gave " << pasted.output);
    BOOST_TEST(run("reference", {.cases = failures}).conforms());
  }
};

std::vector<float> train(const Context& context) {
  const nn::Layer network =
      nn::sequential(context, nn::input({2, 6, 6}), nn::conv2d(4), nn::relu(), nn::flatten(),
                     nn::dense(19).named("hidden"), nn::function(binarize), nn::dense(3));
  network.parameter("hidden.weight").freeze({{1, 2}, {4, 5}});
  optim::Adam adam(network.parameters());
  optim::Sgd sgd(network.parameters(), {.momentum = 0.9});
  const Tensor images = context.random({5, 2, 6, 6}, Distribution::normal(0, 1));
  const Tensor labels = context.from_data<int32_t>({5}, {0, 1, 2, 1, 0});
  std::vector<float> losses;
  for (int step = 0; step < 4; ++step) {
    const Tape tape;
    const Tensor loss = cross_entropy(network(images), labels);
    const Gradients gradients = tape.gradients(loss);
    adam.step(gradients);
    sgd.step(gradients);
    losses.push_back(loss.item());
  }
  return losses;
}

}  // namespace verify_test

BOOST_FIXTURE_TEST_SUITE(verify_test, Verified)

BOOST_AUTO_TEST_CASE(it_stops_at_the_first_divergence_with_a_case_that_repeats_it) {
  const Context context = open(faulty("wrong_tail"));
  const Tensor x = context.from_data({9}, {-1, -2, -3, -4, -5, -6, -7, -8, -9});
  CHECK_VALUES(abs(x.slice(0, 0, 8)), {1, 2, 3, 4, 5, 6, 7, 8});
  const std::string message = test::error_from<conformance::Divergence>([&] { relu(abs(x)); });
  BOOST_TEST(message.starts_with("verify: call 2, abs on backend"), message);
  BOOST_TEST(test::statistics(context, "relu", faulty("wrong_tail")).calls == 0U);
  check_repeats(faulty("wrong_tail"), message, "values");
  BOOST_CHECK_THROW(abs(x), conformance::Divergence);
}

BOOST_AUTO_TEST_CASE(the_saved_case_keeps_the_strides) {
  const Tensor x = open(faulty("ignored_strides")).from_data({2, 2}, {1, 2, 3, 4});
  check_repeats(faulty("ignored_strides"),
                test::error_from<conformance::Divergence>([&] { abs(x.transpose()); }), "values");
}

BOOST_AUTO_TEST_CASE(the_saved_case_keeps_the_offset) {
  const Tensor x = open(faulty("ignored_offset")).from_data({3}, {1, 2, 3});
  check_repeats(faulty("ignored_offset"),
                test::error_from<conformance::Divergence>([&] { abs(x.slice(0, 1, 3)); }),
                "values");
}

BOOST_AUTO_TEST_CASE(accepting_what_the_reference_refuses_is_a_divergence) {
  const Context context = open(faulty("unchecked_index"));
  const Tensor index = context.from_data<int32_t>({1}, {2});
  check_repeats(faulty("unchecked_index"), test::error_from<conformance::Divergence>([&] {
                  gather(context.ones({2}), index, 0);
                }),
                "refusal");
}

BOOST_AUTO_TEST_CASE(a_mistake_of_the_caller_stays_one_even_where_a_device_reports_it_late) {
  for (const std::string& backend : {faulty("none"), test::test_plugin("device_plugin")}) {
    const Context context = open(backend);
    const Tensor index = context.from_data<int32_t>({1}, {2});
    BOOST_CHECK_THROW(gather(context.ones({2}), index, 0), InputError);
  }
}

BOOST_AUTO_TEST_CASE(training_passes_and_is_unchanged) {
  for (const std::string& backend : {std::string("highway"), test::test_plugin("device_plugin")}) {
    BOOST_TEST(train(open(backend)) == train(Context::open({.chain = {backend, "reference"}})));
  }
  BOOST_TEST(!std::filesystem::exists(failures));
}

BOOST_AUTO_TEST_CASE(a_device_is_blamed_for_its_copies_and_its_queue) {
  for (const char* fault :
       {"no_offset_out", "borrowed_source", "out_of_order", "second_queue", "overtaken_copy"}) {
    const std::string message =
        test::error_from<conformance::Divergence>([&] { open(faulty(fault)); });
    BOOST_TEST(message.find(faulty(fault) + "\" breaks the contract") != std::string::npos,
               message);
    const Outcome pasted = paste(message.substr(message.rfind("ferrule conformance")));
    BOOST_TEST(pasted.status == 1, message << " gave " << pasted.output);
  }
}

BOOST_AUTO_TEST_CASE(a_fallback_is_not_blamed_for_what_a_device_gave_it) {
  const Tensor x = open(faulty("rare_misread")).from_data({7}, {1, 2, 3, 4, 5, 6, 7});
  const std::string message = test::error_from<conformance::Divergence>([&] { erf(x); });
  BOOST_TEST(message.find(faulty("rare_misread") + "\" breaks") != std::string::npos, message);
}

BOOST_AUTO_TEST_CASE(void_has_nothing_to_verify) {
  CHECK_ERROR(InputError, open("void"), "computes no values");
}

BOOST_AUTO_TEST_SUITE_END()
