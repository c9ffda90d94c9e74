// kept_copier is built on ABI 1.0, and fails any query that shows it a dtype of 1.1.

#include "ferrule/ops.hpp"
#include "support/conformance.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace newer_dtypes_test {

const std::string kCopier = test::test_plugin("kept_copier");

/// Two rows of MXFP4, of all 1 and of all 3: the exponent 0, and the E2M1 codes 2 and 5.
Tensor ones_and_threes(const Context& context) {
  std::vector<uint8_t> bytes(17, 0x22);
  bytes.resize(34, 0x55);
  bytes[0] = bytes[17] = 127;
  return context.from_data({2, 32}, DType::mxfp4, std::as_bytes(std::span(bytes)));
}

}  // namespace newer_dtypes_test

BOOST_AUTO_TEST_SUITE(newer_dtypes_test)

BOOST_AUTO_TEST_CASE(a_call_goes_down_the_chain) {
  const Context context = Context::open({.chain = {kCopier, "reference"}});
  const Tensor weight = ones_and_threes(context);
  const Tensor second = index_select(copy(weight), context.ones({1}, DType::i32));
  CHECK_VALUES(sum(second.cast(DType::f32)), {96});
  CHECK_VALUES(linear(context.ones({1, 32}), weight), {32, 96});
  for (const char* op : {"copy", "index_select", "cast", "linear"}) {
    BOOST_TEST(test::statistics(context, op, "reference").fallbacks > 0U, op);
  }
}

BOOST_AUTO_TEST_CASE(an_older_dtype_is_still_offered) {
  const Context context = Context::open({.chain = {kCopier, "reference"}});
  std::ignore = copy(context.zeros({2, 256}, DType::q6_k));
  BOOST_TEST(test::statistics(context, "copy", kCopier).calls == 1U);
}

BOOST_AUTO_TEST_CASE(with_no_other_backend_the_error_names_the_version) {
  CHECK_ERROR(UnsupportedError, ones_and_threes(test::context(kCopier)).cast(DType::f32),
              "was built on ABI 1.0, which lacks mxfp4");
}

BOOST_AUTO_TEST_CASE(conformance_declines_for_it) {
  const test::TempDir failures;
  conformance::Options options{.only = "*/q6_k/*padded,*/iq4_xs/*padded,*/nvfp4/*,copy/*/one_block",
                               .failures = failures.path()};
  const conformance::Report report = conformance::run(Registry::load(), kCopier, options);
  BOOST_TEST(report.conforms(), conformance::table(report));
  for (const conformance::Result& result : report.results) {
    BOOST_TEST((result.message == "a dtype or an input is newer than the backend") ==
                   (parse_dtype(result.dtype) > DType::q6_k),
               result.name);
  }

  options.only = "";
  options.cases = test::source_dir() / "tests/cases/quant";
  const conformance::Report files = conformance::run(Registry::load(), kCopier, options);
  BOOST_TEST(files.count(conformance::Status::declined) == std::ssize(files.results),
             conformance::table(files));
}

BOOST_AUTO_TEST_SUITE_END()
