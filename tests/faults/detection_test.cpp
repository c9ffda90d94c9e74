#include <algorithm>
#include <array>

#include "faulty.hpp"
#include "support/conformance.hpp"

using namespace ferrule;
using conformance::Report;
using conformance::Result;
using conformance::Status;
using test::failures_of;
using test::faulty;

namespace detection_test {

struct Fault {
  const char* name;
  const char* cases;
  const char* check;
  /// Other checks that the same mistake rightly trips in other cases.
  std::array<std::string_view, 2> also{};
};

// [!rt] leaves out the real sizes and the trials, which trials_test has.
constexpr std::array<Fault, 32> kFaults{{
    {"wrong_tail", "abs/f32/[!rt]*", "values"},
    {"copied_last_element", "abs/f32/tail_127", "values"},
    {"truncated_strides", "abs/f32/[!rt]*", "values"},
    {"truncated_strides", "matmul/f32/far", "values"},
    {"ignored_strides", "abs/f32/[!rt]*", "values", {"out-of-bounds"}},
    {"ignored_output_strides", "abs/f32/[!rt]*", "out-of-bounds", {"unwritten-output", "values"}},
    {"ignored_offset", "abs/f32/[!rt]*", "values"},
    {"write_past_end", "abs/f32/tail_1*", "out-of-bounds"},
    {"read_past_end", "abs/f32/tail_1*", "out-of-bounds"},
    {"write_before_start", "abs/f32/tail_1*", "out-of-bounds"},
    {"modified_input", "abs/f32/tail_1*", "modified-input"},
    {"swallowed_nan", "relu/f32/[!rt]*", "values"},
    {"kept_negative_zero", "abs/f32/[!rt]*", "values"},
    {"flushed_denormals", "abs/f32/[!rt]*", "values"},
    {"exclusive_bound", "ge/f32/[!rt]*", "values"},
    {"i32_through_float", "ge/i32/*", "values"},
    {"unmasked_gradient", "clamp/f32/*gradient*", "gradient"},
    {"overwritten_operand", "clamp_grad/f32/*in_place", "values"},
    {"uninitialized_output", "abs/f32/tail_*", "unwritten-output"},
    {"accumulated_output", "matmul/f32/padded", "unwritten-output", {"values"}},
    {"imprecise_matmul", "matmul/f32/padded", "values"},
    {"workspace_overrun", "matmul/f32/padded", "workspace"},
    {"uncleared_workspace", "matmul/f32/padded", "workspace"},
    {"false_support", "abs/i32/*", "support"},
    {"unchecked_index", "gather/f32/[!rt]*", "refusal"},
    {"several_threads", "neg/f32/[!rt]*", "threads"},
    {"unsteady_values", "abs/f32/tail_1*", "values"},
    {"one_variant", "abs/f32/tail_*", "values"},
    {"changed_rounding", "abs/f32/tail_1*", "floating-point-mode"},
    {"failed_status", "abs/f32/[!rt]*", "status"},
    {"crash", "abs/f32/tail_1*", "crash"},
    {"exit", "abs/f32/tail_1*", "crash"},
}};

}  // namespace detection_test

BOOST_FIXTURE_TEST_SUITE(detection_test, test::SuiteRuns)

BOOST_AUTO_TEST_CASE(the_plugin_conforms_without_a_fault) { test::check_conforms("fault_none"); }

BOOST_AUTO_TEST_CASE(each_fault_is_caught_by_its_own_check) {
  for (const Fault& fault : kFaults) {
    BOOST_TEST_CONTEXT(fault.name) {
      const Report report = run(faulty(fault.name), {.only = fault.cases});
      const std::vector<Result> failed = failures_of(report);
      BOOST_TEST(!report.conforms());
      BOOST_TEST(std::ranges::count(failed, fault.check, &Result::check) > 0);
      const auto misnamed = std::ranges::find_if(failed, [&](const Result& result) {
        return result.check != fault.check && std::ranges::count(fault.also, result.check) == 0;
      });
      if (misnamed == failed.end()) continue;
      BOOST_ERROR(misnamed->name << " failed " << misnamed->check << ": " << misnamed->message);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_copied_last_element_is_caught_on_every_seed) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    for (const char* name : {"abs/f32/tail_127", "abs/f32/tail_255"}) {
      const Report report = run(faulty("copied_last_element"), {.only = name, .seed = seed});
      BOOST_TEST(failures_of(report).size() == 1U, name << " passed on seed " << seed);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_fault_in_one_variant_names_it) {
  const std::vector<Result> failed =
      failures_of(run(faulty("one_variant"), {.only = "abs/f32/[!rt]*"}));
  BOOST_REQUIRE(!failed.empty());
  for (const Result& result : failed) {
    BOOST_TEST((result.name + result.message).find("wide") != std::string::npos, result.message);
  }
}

BOOST_AUTO_TEST_CASE(a_crash_an_exit_or_a_hang_fails_one_case_and_the_run_goes_on) {
  const conformance::Options options{.only = "abs/f32/tail_*", .timeout_seconds = 2};
  const int64_t total = run(faulty("none"), options).count(Status::passed);
  for (const std::string fault : {"crash", "exit", "hang"}) {
    BOOST_TEST_CONTEXT(fault) {
      const Report report = run(faulty(fault), options);
      const std::vector<Result> failed = failures_of(report);
      BOOST_REQUIRE(failed.size() == 1U);
      BOOST_TEST(failed[0].name == "abs/f32/tail_17");
      BOOST_TEST(failed[0].check == (fault == "hang" ? "hang" : "crash"));
      BOOST_TEST(report.count(Status::passed) == total - 1);
      BOOST_CHECK(report.results.back().status == Status::passed);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_plugin_that_supports_nothing_does_not_conform) {
  const Report report = run(faulty("supports_nothing"), {.only = "abs"});
  BOOST_TEST(report.count(Status::declined) > 0);
  BOOST_TEST(report.count(Status::passed) == 0);
  BOOST_TEST(!report.conforms());
}

BOOST_AUTO_TEST_CASE(a_failure_is_repeated_by_its_command_and_by_its_case_file) {
  for (const Fault& fault : kFaults) {
    BOOST_TEST_CONTEXT(fault.name) {
      const std::string library = faulty(fault.name);
      const std::vector<Result> failed =
          failures_of(run(library, {.only = fault.cases, .seed = 7}));
      BOOST_REQUIRE(!failed.empty());
      const Result& first = failed[0];

      const Outcome pasted = paste(first.command);
      BOOST_TEST(pasted.status == 1, first.command << " gave " << pasted.output);
      BOOST_TEST(pasted.output.find(first.check) != std::string::npos, pasted.output);

      const std::vector<Result> again = failures_of(run(library, {.cases = first.case_file}));
      BOOST_TEST((again.size() == 1 ? again[0].check : "no failure") == first.check);
      const Report on_reference = run("reference", {.cases = first.case_file});
      BOOST_TEST(on_reference.conforms(), conformance::table(on_reference));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_saved_case_replaces_only_a_case) {
  const auto first_failure = [&] {
    return failures_of(run(faulty("one_variant"), {.only = "abs/f32/[!rt]*"})).at(0);
  };
  const std::string path = first_failure().case_file;
  BOOST_TEST(first_failure().case_file == path);
  folder.write(path, "my notes");
  BOOST_TEST(first_failure().message.find("the case was not saved") != std::string::npos);
  BOOST_TEST(test::read_file(path) == "my notes");
}

BOOST_AUTO_TEST_SUITE_END()
