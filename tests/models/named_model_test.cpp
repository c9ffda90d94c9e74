// Checks that hold for any language model: the GGUF file or folder that $FERRULE_TEST_MODEL names.

#include <cstdlib>
#include <iostream>

#include "ferrule/speech.hpp"
#include "support/logits.hpp"

using namespace ferrule;
using language::Model;

namespace named_model_test {

/// NaN if any element is not finite.
double relative_distance(const Tensor& got, const Tensor& wanted) {
  BOOST_REQUIRE(got.shape() == wanted.shape());
  const std::vector<float> left = got.to_vector();
  const std::vector<float> right = wanted.to_vector();
  double distance = 0;
  double length = 0;
  for (size_t index = 0; index < left.size(); ++index) {
    distance += std::pow(left[index] - right[index], 2);
    length += std::pow(right[index], 2);
  }
  return std::sqrt(distance / length);
}

bool is_named(boost::unit_test::test_unit_id /*test*/) {
  const char* path = std::getenv("FERRULE_TEST_MODEL");
  const speech::ModelKind kind = speech::kind_of(path != nullptr ? path : "");
  const bool writes_text = kind == speech::ModelKind::other || kind == speech::ModelKind::voxtral;
  if (path != nullptr && *path != '\0' && writes_text) return true;
  std::cout << "skipped: FERRULE_TEST_MODEL names no model of language\n";
  return false;
}

}  // namespace named_model_test

BOOST_AUTO_TEST_SUITE(named_model_test)

BOOST_AUTO_TEST_CASE(loads_unread_and_decodes_as_a_full_pass,
                     *boost::unit_test::precondition(is_named)) {
  const Context context = test::context("highway");
  const char* path = std::getenv("FERRULE_TEST_MODEL");
  Model model = Model::load(context, path != nullptr ? path : "", {.context_length = 32});
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);

  std::vector<int32_t> ids{1, 504, 3575, 282, 4649, 314, 7042, 30};
  for (int32_t& id : ids) id = static_cast<int32_t>(id % model.vocabulary_size());
  const Tensor tokens = context.from_data({std::ssize(ids)}, ids);
  const Tensor full = model.feed(tokens, Model::Logits::all);
  BOOST_TEST(std::ranges::all_of(full.to_vector(), [](float x) { return std::isfinite(x); }));

  model.rewind_to(0);
  const double distance = relative_distance(test::feed_in_steps(model, tokens, 1), full);
  BOOST_TEST_MESSAGE("decoding differs from a full pass by " << distance << " (relative L2)");
  // Quantized layers round activations to 8 bits, which magnifies a last-bit difference.
  BOOST_TEST(distance <= 0.06);
}

BOOST_AUTO_TEST_SUITE_END()
