#include "expectation.hpp"
#include "ferrule/ops.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::conformance;

BOOST_AUTO_TEST_SUITE(bit_bounds_test)

BOOST_AUTO_TEST_CASE(only_a_bit_without_a_bound_may_differ) {
  constexpr size_t kFree = 70 + 67;
  const Context context = test::context();
  std::vector<double> bounds(140);
  bounds[kFree] = std::numeric_limits<double>::infinity();
  const Expectation zeros{context.zeros({2, 70}, DType::bits), bounds};
  for (size_t index = 0; index < bounds.size(); ++index) {
    std::vector<float> values(bounds.size());
    values[index] = 1;
    const Tensor got = pack_bits(context.from_data({2, 70}, values));
    BOOST_TEST(first_mismatch(got, zeros).has_value() == (index != kFree));
  }
}

BOOST_AUTO_TEST_SUITE_END()
