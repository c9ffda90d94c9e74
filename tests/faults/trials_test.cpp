#include <fnmatch.h>

#include "base/machine.hpp"
#include "faulty.hpp"

using namespace ferrule;

namespace trials_test {

struct Trial {
  const char* fault;
  /// Cases of several kinds, of which those that match `catchers` fail, and no others.
  std::string cases;
  const char* catchers;
  const char* check;
};

/// Without `_many_elements`, which is slow.
const std::string kNegCases = "neg/f32/typical,neg/f32/typical_[!m]*";
const std::string kQueueCases =
    "memory/u8/offsets,queue/f32/chain_12,clamp/f32/typical,clamp/f32/typical_queued";

struct Trials : test::SuiteRuns {
  void check(std::initializer_list<Trial> trials) const {
    for (const Trial& trial : trials) {
      BOOST_TEST_CONTEXT(trial.fault) {
        const conformance::Report report = run(test::faulty(trial.fault), {.only = trial.cases});
        const auto failed = test::failures_of(report);
        BOOST_TEST(!failed.empty(), conformance::table(report));
        for (const conformance::Result& result : failed) {
          BOOST_TEST(fnmatch(trial.catchers, result.name.c_str(), 0) == 0, result.name);
          BOOST_TEST(result.check == trial.check, result.name << ": " << result.message);
        }
        if (failed.empty() || &trial != trials.begin()) continue;
        const Outcome pasted = paste(failed[0].command);
        BOOST_TEST(pasted.status == 1, failed[0].command << " gave " << pasted.output);
        BOOST_TEST(pasted.output.find(std::string("[") + trial.check) != std::string::npos);
      }
    }
  }

  /// The first failure, whose command must repeat it though the case passes alone.
  conformance::Result dependent_failure(const std::string& fault, const std::string& cases) const {
    const auto failed = test::failures_of(run(test::faulty(fault), {.only = cases}));
    BOOST_REQUIRE(!failed.empty());
    BOOST_TEST(run(test::faulty(fault), {.only = failed[0].name}).conforms());
    for (const conformance::Result& result : {failed.front(), failed.back()}) {
      const Outcome pasted = paste(result.command);
      BOOST_TEST(pasted.output.find("FAILED " + result.name) != std::string::npos,
                 result.command << " gave " << pasted.output);
    }
    return failed[0];
  }
};

}  // namespace trials_test

BOOST_FIXTURE_TEST_SUITE(trials_test, trials_test::Trials)

BOOST_AUTO_TEST_CASE(the_plugins_pass_without_a_fault) {
  for (const char* fault : {"host_none", "device_none"}) {
    const conformance::Report report =
        run(test::faulty(fault),
            {.only = kNegCases + ",gather/f32/typical_[!m]*,adam_step/f32/"
                                 "plain_typical_[!m]*,memory,queue,model,contexts"});
    BOOST_TEST(report.conforms(), conformance::table(report));
  }
}

BOOST_AUTO_TEST_CASE(a_host_backend_is_not_said_to_decline_what_concerns_devices) {
  const conformance::Report report =
      run(test::faulty("host_none"), {.only = "neg/f32/typical,neg/f32/typical_queued,memory"});
  BOOST_TEST(report.results.size() == 1U);
  BOOST_TEST(report.conforms());
}

BOOST_AUTO_TEST_CASE(real_sizes) {
  check(
      {{"grid_limit", "rms_norm/f32/l*,rms_norm/f32/real_rows", "*/real_rows", "unwritten-output"},
       {"flat_grid_limit", "abs/f32/real_*,abs/f32/typical_many_elements", "*_many_elements",
        "large-count"},
       {"whole_tiles", "matmul/f32/typical,matmul/f32/large,matmul/f32/whole_tiles",
        "*/whole_tiles", "values"},
       {"few_keys", "attention/f32/decode_long,attention/f32/real_keys", "*/real_keys", "values"},
       {"head_size", "attention/f32/decode_[268]*,attention/f32/real_apertus", "*/real_apertus",
        "values"}});
}

BOOST_AUTO_TEST_CASE(distant_operands_on_the_host) {
  check({{"signed_offset", "neg/f32/far*,neg/f32/typical_past_2_gib", "*_gib", "crash"},
         {"wrapped_stride", "neg/f32/far*,neg/f32/typical_past_*", "*_[41]*_gib", "crash"}});
}

BOOST_AUTO_TEST_CASE(workers_and_contexts) {
  check({{"eight_workers", "neg/f32/tail_1", "*", "threads"},
         {"static_scratch", kNegCases, "*_two_contexts", "contexts"},
         {"global_host", kNegCases, "*_two_contexts", "contexts"},
         {"shared_teardown", kNegCases + ",*/one_destroyed", "*/one_destroyed", "contexts"},
         {"shared_parameters", "neg/f32/typical,neg/f32/typical_two_contexts", "*_two_contexts",
          "contexts"},
         {"shared_status", "gather/f32/typical_refused*", "*_queued", "contexts"},
         {"cache_by_address", "neg/f32/typical,neg/f32/typical_other_values", "*_other_values",
          "stale-state"}});
}

BOOST_AUTO_TEST_CASE(the_contract_of_the_memory_extension) {
  check({{"no_offset_in", kQueueCases, "*/offsets", "copy"},
         {"no_offset_out", kQueueCases, "*/offsets", "copy"},
         {"borrowed_source", kQueueCases + ",*/reused_source", "*/reused_source", "host-buffer"},
         {"borrowed_attrs", kQueueCases, "*_queued", "borrowed-call"},
         {"out_of_order", "neg/f32/typical,queue/f32/chain_12", "*/chain_12", "order"},
         {"second_queue", "queue/f32/chain_12,softmax/f32/typical_dim_0*ed", "*_queued", "order"},
         {"overtaking_copy", kQueueCases, "*_queued", "order"},
         {"overtaking_word", kQueueCases, "*_queued", "order"},
         {"write_after_read", kQueueCases, "*_queued", "order"},
         {"write_after_write", kQueueCases, "*_queued", "order"},
         {"full_queue", "queue", "*/chain_5000", "order"},
         {"early_release", kQueueCases, "*_queued", "early-release"},
         {"lost_refusal", "gather/f32/typical_refused*", "*_queued", "refusal"},
         {"few_handles", kQueueCases + ",*/many_buffers", "*/many_buffers", "allocation"}});
}

BOOST_AUTO_TEST_CASE(distant_operands_on_a_device, *boost::unit_test::label("memory")) {
  const char* cases = "memory/u8/offsets,memory/u8/past_[24]_gib,neg/f32/typical_past_[24]_gib";
  if (run(test::faulty("device_none"), {.only = cases}).count(conformance::Status::declined) != 0) {
    BOOST_TEST_MESSAGE("this machine does not lend 4 GiB lazily");
    return;
  }
  check({{"short_copy_offset", cases, "memory/u8/past_4_gib", "large-offset"},
         {"short_kernel_offset", cases, "neg/f32/typical_past_4_gib", "large-offset"}});
  if (usable_memory() >> 30 < 13) return;
  check({{"eager_short_offset", cases, "neg/f32/typical_past_4_gib", "large-offset"}});
}

BOOST_AUTO_TEST_CASE(a_device_that_allocates_eagerly_skips_the_largest_with_the_reason) {
  const conformance::Report report = run(test::test_plugin("device_plugin"),
                                         {.only = "neg/f32/typical,neg/f32/typical_past_16_gib"});
  BOOST_TEST(report.conforms());
  BOOST_TEST(report.count(conformance::Status::declined) == 1);
  BOOST_TEST(conformance::table(report).find("not seen to allocate lazily") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(leaks, *boost::unit_test::label("memory")) {
  check({{"leaked_scratch", kNegCases, "*_repeated", "leak"},
         {"leak_on_refusal", "gather/f32/typical*_repeated", "*_refused_repeated", "leak"},
         {"rare_leak", "neg/f32/typical_repeated,contexts", "*/long_life", "leak"},
         {"leaked_file", "neg/f32/typical,neg/f32/typical_repeated", "*_repeated", "leak"},
         {"leaked_context", "neg/f32/typical_repeated,contexts", "contexts/*/repeated", "leak"},
         {"leaked_buffers", "neg/f32/typical*ed,memory/u8/re*", "memory/u8/repeated", "leak"}});
}

BOOST_AUTO_TEST_CASE(whole_models) {
  check({{"stale_key_count", "attention/f32/keys_*,model", "model/*/language", "end-to-end"},
         {"same_operands", "mul/f32/typical_[!m]*,model", "model/*_training", "end-to-end"}});
}

BOOST_AUTO_TEST_CASE(a_failure_that_needs_one_earlier_case_names_it) {
  const conformance::Result result = dependent_failure(
      "cache_by_op", "leaky_relu/f32/tail_1,leaky_relu/f32/other_attrs_[sr]*,neg/f32/tail_2");
  BOOST_TEST(
      result.command.find("--only leaky_relu/f32/tail_1," + result.name) != std::string::npos,
      result.command);
  BOOST_TEST(result.case_file.empty());
}

BOOST_AUTO_TEST_CASE(a_failure_that_needs_several_earlier_cases_names_their_range) {
  const conformance::Result result = dependent_failure("worn_out", "neg/f32/tail_[1-5]");
  BOOST_TEST(
      result.command.find("--from neg/f32/tail_1 --through neg/f32/tail_4") != std::string::npos,
      result.command);
}

BOOST_AUTO_TEST_CASE(a_failure_shows_its_call) {
  const std::string table =
      conformance::table(run(test::faulty("cache_by_op"),
                             {.only = "leaky_relu/f32/other_attrs_range,*y_relu/f32/tail_1"}));
  BOOST_TEST(table.find("call:   leaky_relu(f32[4099] strides [1]) -> f32[4099] strides [1] with "
                        R"({"negative_slope": 1.7})") != std::string::npos,
             table);
  const auto crashed =
      test::failures_of(run(test::faulty("read_past_end"), {.only = "abs/f32/tail_17"}));
  BOOST_TEST(crashed.at(0).call == "abs(f32[17] strides [1]) -> f32[17] strides [1]");
}

BOOST_AUTO_TEST_SUITE_END()
