#include "ferrule/interruptible.hpp"

#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(interruptible_test)

BOOST_AUTO_TEST_CASE(the_innermost_check_stops_an_op_until_its_scope_ends) {
  const Tensor x = test::context().ones({2, 2});
  int outer_checks = 0;
  {
    const Interruptible outer([&] { ++outer_checks; });
    {
      const Interruptible inner([] { throw Error("enough"); });
      CHECK_ERROR(Error, matmul(x, x), "enough");
    }
    BOOST_TEST(outer_checks == 0);
    CHECK_VALUES(matmul(x, x), {2, 2, 2, 2});
    BOOST_TEST(outer_checks > 0);
  }
  outer_checks = 0;
  matmul(x, x);
  BOOST_TEST(outer_checks == 0);
}

BOOST_AUTO_TEST_SUITE_END()
