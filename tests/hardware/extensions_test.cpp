#include "gpu.hpp"

using namespace ferrule;

namespace extensions_test {

const std::string kCases = "device,neg/f32/typical_constants,linear/q4_k/typical*_constants";

struct Extensions : test::MockGpu {
  void check_fault(const char* fault, const std::string& glob, const char* check,
                   test::GpuOptions options = {}) const {
    options["fault"] = fault;
    BOOST_TEST_CONTEXT(fault) { check_caught(options, {glob}, check); }
  }
};

}  // namespace extensions_test

BOOST_FIXTURE_TEST_SUITE(extensions_test, extensions_test::Extensions)

BOOST_AUTO_TEST_CASE(the_gpu_passes_without_a_fault) {
  for (const test::GpuOptions& options : {test::GpuOptions{}, test::GpuOptions{{"borrows", ""}}}) {
    const conformance::Report report = examine(options, {.only = kCases});
    BOOST_TEST(report.conforms(), conformance::table(report));
    BOOST_TEST(report.count(conformance::Status::passed) >= 7);
    BOOST_TEST(report.count(conformance::Status::declined) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_backend_is_not_said_to_decline_an_extension_that_it_lacks) {
  BOOST_TEST(run("reference", {.only = "neg/f32/typical," + kCases}).results.size() == 1U);
}

BOOST_AUTO_TEST_CASE(devices) {
  check_fault("unlisted", "device/u8/list", "device");
  check_fault("always_free", "device/u8/free_memory", "device");
  check_fault("boasts", "device/u8/free_memory", "device");
  setenv("MOCK_GPU", "misnumbered", 1);
  check_caught({}, {"device/u8/list"}, "device");
  unsetenv("MOCK_GPU");
}

BOOST_AUTO_TEST_CASE(constants) {
  const test::GpuOptions borrows{{"borrows", ""}};
  check_fault("aligns_down", "device/u8/constants", "constant");
  check_fault("aligns_down", "neg/f16/typical_constants", "constant", borrows);
  check_fault("borrows_secretly", "device/u8/constants", "constant", borrows);
  check_fault("hasty_release", "neg/f32/typical_constants", "early-release", borrows);
  check_fault("writes_source", "device/u8/constants", "crash");
}

BOOST_AUTO_TEST_CASE(timestamps) {
  check_fault("falling_clock", "device/u8/marks", "timestamps");
  check_fault("microseconds", "device/f32/timed_calls", "timestamps");
  check_fault("hasty_mark", "device/f32/timed_calls", "timestamps");
  CHECK_ERROR(InputError, open({{"fault", "one_mark"}}), "ferrule.timestamps.v1");
}

BOOST_AUTO_TEST_CASE(a_logged_error_fails_its_own_case_and_a_warning_none) {
  const char* cases = "abs/f32/tail_1,neg/f32/tail_1,add/f32/tail_1";
  const auto failed = test::failures_of(examine({{"fault", "logs_error"}}, {.only = cases}));
  BOOST_REQUIRE(failed.size() == 1U);
  BOOST_TEST(failed[0].name == "neg/f32/tail_1");
  BOOST_TEST(failed[0].message == "the backend logged an error: a barrier is missing");
  check_fault("logs_at_exit", "abs/f32/tail_1", "log");
  check_conforms({{"fault", "warns"}}, {.only = "abs/f32/tail_1"});
}

BOOST_AUTO_TEST_CASE(what_the_declared_memory_cannot_hold_is_skipped_with_the_reason) {
  const char* cases = "neg/f32/typical,neg/f32/real_*,neg/f32/typical_past_*,memory,device";
  for (const char* limit : {"memory", "largest"}) {
    const conformance::Report report = examine({{limit, "200000"}}, {.only = cases});
    BOOST_TEST(report.conforms(), conformance::table(report));
    BOOST_TEST(report.count(conformance::Status::declined) >= 7);
    BOOST_TEST(conformance::table(report).find("there is no room for it") != std::string::npos);
  }
}

BOOST_AUTO_TEST_SUITE_END()
