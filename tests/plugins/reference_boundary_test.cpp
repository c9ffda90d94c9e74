#include <boost/test/unit_test.hpp>

#include "raw_plugin.hpp"

BOOST_AUTO_TEST_SUITE(reference_boundary_test)

BOOST_AUTO_TEST_CASE(unknown_dtypes_and_layouts_are_declined) {
  std::vector<float> values = {1};
  FerruleTensor repacked = raw::tensor(values, FERRULE_F32);
  repacked.layout = 1;
  for (const FerruleTensor& tensor : {repacked, raw::tensor(values, FERRULE_DTYPE_COUNT)}) {
    BOOST_TEST(raw::run(raw::load("reference"), FERRULE_OP_COPY, {tensor}, {tensor}).status ==
               FERRULE_UNSUPPORTED);
  }
}

BOOST_AUTO_TEST_CASE(division_by_zero_in_place_changes_nothing) {
  std::vector<int32_t> values = {6, 8};
  std::vector<int32_t> divisors = {2, 0};
  const FerruleTensor in_place = raw::tensor(values, FERRULE_I32);
  const raw::Outcome outcome = raw::run(raw::load("reference"), FERRULE_OP_DIV,
                                        {in_place, raw::tensor(divisors, FERRULE_I32)}, {in_place});
  BOOST_TEST(outcome.status == FERRULE_INVALID_ARGUMENT);
  BOOST_TEST(outcome.message == "integer division by zero");
  BOOST_TEST((values == std::vector<int32_t>{6, 8}));
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_is_named) {
  std::vector<float> values = {1, 2, 3};
  std::vector<float> result(1);
  for (const int32_t bad : {-1, 3}) {
    std::vector<int32_t> index = {bad};
    const raw::Outcome outcome =
        raw::run(raw::load("reference"), FERRULE_OP_GATHER,
                 {raw::tensor(values, FERRULE_F32), raw::tensor(index, FERRULE_I32)},
                 {raw::tensor(result, FERRULE_F32)}, raw::attributes(FerruleDimAttrs{.dim = 0}));
    BOOST_TEST(outcome.status == FERRULE_INVALID_ARGUMENT);
    BOOST_TEST(outcome.message ==
               "index " + std::to_string(bad) + " is out of range for dimension 0 of size 3");
  }
}

BOOST_AUTO_TEST_SUITE_END()
