#include "ferrule/hardware.hpp"
#include "ferrule/ops.hpp"
#include "gpu.hpp"

using namespace ferrule;
using test::operator+;  // NOLINT(misc-unused-using-decls): it adds options

namespace precision_test {

const test::GpuOptions kFlushes{{"flushes", ""}};
const test::GpuOptions kLacksFp64{{"lacks_fp64", ""}};
const test::GpuOptions kElevenBits{{"bits", "11"}};
const test::GpuOptions kDeparts = kFlushes + kLacksFp64 + kElevenBits;
const test::GpuOptions kDeclaresAll{{"flags", "3"}, {"declared_bits", "11"}};

struct Precisions : test::MockGpu {
  /// The departure fails each glob with all but its own declaration, and passes with that alone.
  void check_needs(const test::GpuOptions& departure, const test::GpuOptions& own,
                   const test::GpuOptions& others, const std::vector<std::string>& globs) const {
    check_caught(departure + others, globs, "values");
    std::string all;
    for (const std::string& glob : globs) all += (all.empty() ? "" : ",") + glob;
    check_conforms(departure + own, {.only = all});
    check_conforms(departure + own + test::GpuOptions{{"highway", ""}}, {.only = all});
  }
};

}  // namespace precision_test

BOOST_FIXTURE_TEST_SUITE(precision_test, precision_test::Precisions)

BOOST_AUTO_TEST_CASE(flushed_denormals_conform_only_if_declared) {
  check_needs(kFlushes, {{"flags", "1"}}, {{"flags", "2"}, {"declared_bits", "11"}},
              {"mul/f32/special*", "div/bf16/special*", "log/f32/special*", "lt/f32/denormal*",
               "matmul/f32/*denormal*", "binarize/f32/denormal"});
  check_conforms(kFlushes + test::GpuOptions{{"flags", "1"}, {"highway", ""}},
                 {.only = "*/f32/*denormal"});
}

BOOST_AUTO_TEST_CASE(a_lack_of_fp64_conforms_only_if_declared) {
  check_needs(kLacksFp64, {{"flags", "2"}}, {{"flags", "1"}, {"declared_bits", "11"}},
              {"rope/f32/typical", "rope/f32/*_positions", "random/f32/uniform_tail_3?",
               "adam_step/f32/first_step_contiguous"});
}

BOOST_AUTO_TEST_CASE(rounded_factors_conform_only_if_declared) {
  check_needs(kElevenBits, {{"declared_bits", "11"}}, {{"flags", "3"}},
              {"matmul/f32/typical", "linear/f32/typical", "conv2d/f32/typical",
               "attention/f32/typical", "matmul/f32/gradient*"});
}

BOOST_AUTO_TEST_CASE(no_declaration_excuses_a_mistake) {
  const auto with = [](const char* fault) {
    return kDeparts + kDeclaresAll + test::GpuOptions{{"fault", fault}};
  };
  check_caught(with("wrong_rope"), {"rope/f32/typical"}, "values");
  check_caught(with("zeroes_small"), {"add/f32/special*", "exp/f32/*range*"}, "values");
  check_caught(with("flushing_copy"), {"copy/f32/special*"}, "values");
  check_caught(with("f16_sums"), {"matmul/f32/typical"}, "values");
  check_caught(kDeclaresAll + test::GpuOptions{{"bits", "10"}},
               {"matmul/f32/depth_1", "linear/f32/depth_2", "conv2d/f32/typical"}, "values");
}

BOOST_AUTO_TEST_CASE(whole_models_allow_for_rounded_factors) {
  check_caught({{"bits", "8"}}, {"model"}, "end-to-end");
  check_conforms({{"bits", "8"}, {"declared_bits", "8"}}, {.only = "model"});
  check_conforms(kDeparts + kDeclaresAll, {.only = "model"});
}

BOOST_AUTO_TEST_CASE(case_files_allow_for_a_declaration_and_no_more) {
  const conformance::Options files{.cases = test::source_dir() / "tests/cases", .only = "matmul"};
  BOOST_TEST(!examine(kDeparts, files).conforms());
  check_conforms(kDeparts + kDeclaresAll, files);
  BOOST_TEST(!examine(kDeparts + kDeclaresAll + test::GpuOptions{{"fault", "f16_sums"}}, files)
                  .conforms());
}

BOOST_AUTO_TEST_CASE(verify_allows_for_a_declaration_and_no_more) {
  const auto multiply = [&](const test::GpuOptions& options) {
    const Context context = open(options);
    conformance::verify(context, failures);
    return matmul(context.random({9, 40}), context.random({40, 7})).to_vector().size();
  };
  CHECK_ERROR(conformance::Divergence, multiply(kDeparts), "matmul");
  BOOST_TEST(multiply(kDeparts + kDeclaresAll) == 63U);
  CHECK_ERROR(conformance::Divergence, multiply(kDeclaresAll + test::GpuOptions{{"bits", "9"}}),
              "matmul");
}

BOOST_AUTO_TEST_CASE(an_absurd_declaration_is_refused) {
  CHECK_ERROR(InputError, open({{"declared_bits", "7"}}), "products of 7 bits");
  CHECK_ERROR(InputError, open({{"declared_bits", "24"}}), "from 8 to 23");
  CHECK_ERROR(InputError, examine({{"flags", "5"}}, {.only = "neg"}), "precision flags 0x4");
}

BOOST_AUTO_TEST_CASE(the_report_says_what_was_declared) {
  const conformance::Report report = examine(kDeclaresAll, {.only = "neg/f32/typical"});
  BOOST_TEST(report.precision == "flushes denormals, no fp64, products of 11 bits");
  BOOST_TEST(conformance::table(report).find(report.precision) != std::string::npos);
  BOOST_TEST(conformance::junit({report}).find(report.precision) != std::string::npos);
  BOOST_TEST(examine({}, {.only = "neg/f32/typical"}).precision.empty());
}

BOOST_AUTO_TEST_SUITE_END()
