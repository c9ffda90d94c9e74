#include <cmath>
#include <fstream>
#include <set>
#include <utility>

#include "suite/inputs.hpp"
#include "suite/run.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"

using namespace ferrule;
using namespace ferrule::bench;

namespace suite_test {

const Options kBriefly{.seconds = 1e-6, .longest_call_seconds = 1e9};

Report run_briefly(const std::string& backend, const std::vector<std::string>& globs,
                   const Registry& registry = Registry::load()) {
  return run(registry, backend, select_cases(globs), kBriefly);
}

}  // namespace suite_test

BOOST_AUTO_TEST_SUITE(suite_test)

BOOST_AUTO_TEST_CASE(globs_match_a_name_or_a_part_of_it) {
  BOOST_TEST(select_cases({"linear"}).size() == 5U);
  BOOST_TEST(select_cases({"conv2d_weight_grad"}).size() == 11U);
  BOOST_TEST(select_cases({"gelu", "elementwise/*/1e3"}).size() == 12U);
  CHECK_ERROR(InputError, select_cases({"gelu", "glue"}), "no case matches \"glue\"");
}

BOOST_AUTO_TEST_CASE(names_are_unique_and_a_tenth_is_a_tenth) {
  std::set<std::string> names;
  int pairs = 0;
  for (const Case& item : select_cases({})) {
    BOOST_TEST(names.insert(item.name).second, item.name);
    if (item.tenth.empty()) continue;
    BOOST_TEST(item.flops == 10 * select_cases({item.tenth}).at(0).flops);
    ++pairs;
  }
  BOOST_TEST(pairs > 0);
}

BOOST_AUTO_TEST_CASE(the_work_agrees_with_the_cores_own_count) {
  for (const Case& item : select_cases({"linear", "conv", "binary", "training"})) {
    const Context context = Context::open({.chain = {"void"}, .profile = true});
    const auto products = [&] {
      double flops = 0;
      for (const OpStatistics& entry : context.op_statistics()) {
        if (entry.op == "linear" || entry.op == "matmul" || entry.op.starts_with("conv2d")) {
          flops += entry.flops;
        }
      }
      return flops;
    };
    const auto call = item.prepare(context);
    const double before = products();
    call();
    BOOST_TEST(products() - before == item.flops, item.name);
  }
  BOOST_TEST(select_cases({"elementwise/add/1e6"}).at(0).bytes == 12e6);
  BOOST_TEST(select_cases({"quantized/q4_k/1x*"}).at(0).bytes == 4096 * (16 * 144 + 4 + 4));
}

BOOST_AUTO_TEST_CASE(inputs_are_ordinary_numbers) {
  const Context context = Context::open({.chain = {"reference"}});
  for (const DType dtype : {DType::f32, DType::f16, DType::q4_k, DType::q6_k, DType::q8_0,
                            DType::iq4_xs, DType::iq4_nl, DType::iq2_xs}) {
    const std::vector<float> values = input(context, {3, 110, 256}, dtype).to_vector();
    BOOST_TEST(std::ranges::all_of(values, [](float value) { return std::abs(value) <= 16; }));
    BOOST_TEST(std::set(values.end() - 256, values.end()).size() > 16U, dtype);
  }
}

BOOST_AUTO_TEST_CASE(highway_runs_each_kind_of_case) {
  const Report report =
      run_briefly("highway", {"64x64x64", "*x256x14x14-f512k1s2", "1e3", "quantized/q4_k/128x*",
                              "128x128", "binary", "training/*/1"});
  BOOST_TEST(report.results.size() == 21U);
  for (const Result& result : report.results) {
    BOOST_TEST((result.status == Status::timed && result.note.empty()),
               result.work.name << ": " << result.note);
  }
}

BOOST_AUTO_TEST_CASE(a_partial_backend_runs_alone) {
  Registry routed = Registry::load();
  routed.routes["gelu"] = "reference";
  const Report report = run_briefly(test::test_plugin("few_ops_plugin"),
                                    {"64x64x64", "*/abs/1e3", "*/sign/1e3", "*/gelu/1e3"}, routed);
  const std::vector<Result>& results = report.results;
  BOOST_TEST_REQUIRE(results.size() == 4U);
  BOOST_TEST((results[0].status == Status::timed));
  BOOST_TEST(results[0].note == "composed of matmul");
  BOOST_TEST((results[1].status == Status::timed));
  BOOST_TEST((results[2].status == Status::failed));
  BOOST_TEST(results[2].note.starts_with("sign: the fuse has blown"));
  BOOST_TEST((results[3].status == Status::declined));
  BOOST_TEST(results[3].note.ends_with("lacks this op"));
}

BOOST_AUTO_TEST_CASE(smaller_cases_predict_which_to_skip) {
  const Report report = run(Registry::load(), "reference", select_cases({"linear"}),
                            {.seconds = 1e-6, .longest_call_seconds = 1e-12});
  BOOST_TEST(report.count(Status::skipped) == 4);
  BOOST_TEST(report.results.front().note.starts_with("a call would take about"));
  BOOST_TEST((report.results.back().status == Status::timed));
}

BOOST_AUTO_TEST_CASE(a_backend_without_bytes_gets_a_note) {
  const Report report = run_briefly("void", {});
  BOOST_TEST(report.results.empty());
  BOOST_TEST(report.note.ends_with("nothing to time"));
}

BOOST_AUTO_TEST_CASE(a_device_is_waited_for) {
  const test::TempDir folder;
  Registry registry = Registry::load();
  registry.backends.push_back({.name = "device",
                               .candidates = {test::test_plugin("device_plugin")},
                               .options = {{"report", folder.path() / "counters"}}});
  BOOST_TEST(run_briefly("device", {"*/add/1e3"}, registry).count(Status::timed) == 1);
  uint64_t unreleased = 1, bad_handles = 1, uploads = 0, downloads = 0;
  std::ifstream(folder.path() / "counters") >> unreleased >> bad_handles >> uploads >> downloads;
  BOOST_TEST(unreleased + bad_handles == 0U);
  BOOST_TEST(downloads >= 2U);  // after the warm-up, and after each sample
}

BOOST_AUTO_TEST_CASE(no_call_is_left_queued_and_the_warm_up_is_not_counted) {
  int64_t queued = 0;
  int64_t finished = 0;
  const Timing timing =
      time_calls([&] { ++queued; }, [&] { finished += std::exchange(queued, 0); }, 1e-6);
  BOOST_TEST(queued == 0);
  BOOST_TEST(timing.calls >= 1);
  BOOST_TEST(timing.calls < finished);
}

BOOST_AUTO_TEST_SUITE_END()
