#include "cases/case_file.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::conformance;

namespace pytorch_cases_test {

void check_all_cases(const std::string& backend) {
  const Context context = test::context(backend);
  const std::vector<std::string> paths = find_case_files(test::source_dir() / "tests/cases");
  BOOST_REQUIRE(!paths.empty());
  for (const std::string& path : paths) {
    Result result = describe_case_file(path);
    run_case_file(path, context, result);
    const bool needs_values = !context.holds_values() && result.status == Status::declined &&
                              result.message == "the refusal depends on values";
    BOOST_CHECK_MESSAGE(result.status == Status::passed || needs_values,
                        backend << ", " << path << ": " << result.message);
  }
}

}  // namespace pytorch_cases_test

BOOST_AUTO_TEST_SUITE(pytorch_cases_test)

BOOST_AUTO_TEST_CASE(reference_passes_every_case) { check_all_cases("reference"); }

BOOST_AUTO_TEST_CASE(highway_passes_every_case) { check_all_cases("highway"); }

BOOST_AUTO_TEST_CASE(void_has_every_shape_and_dtype) { check_all_cases("void"); }

BOOST_AUTO_TEST_SUITE_END()
