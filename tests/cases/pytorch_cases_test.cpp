#include "case_file.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::conformance;

namespace {

/// Nothing may fail, and a case may be declined only where `may_decline` says so.
void check_folder(const std::string& folder, const std::string& backend,
                  const std::function<bool(const Result&)>& may_decline) {
  const Context context = test::context(backend);
  for (const std::string& path : find_case_files(test::source_dir() / "tests/cases" / folder)) {
    Result result = describe_case_file(path);
    run_case_file(path, context, result);
    BOOST_CHECK_MESSAGE(result.status == Status::passed ||
                            (result.status == Status::declined && may_decline(result)),
                        backend << ", " << path << ": " << result.message);
  }
}

bool is_unknown_op(const Result& result) { return result.message.starts_with("Ferrule has no op"); }

}  // namespace

BOOST_AUTO_TEST_SUITE(pytorch_cases_test)

BOOST_AUTO_TEST_CASE(the_five_ops_pass_in_full) {
  for (const char* backend : {"reference", "highway", "void"}) {
    check_folder("five", backend, [](const Result& /*result*/) { return false; });
  }
}

BOOST_AUTO_TEST_CASE(reference_passes_every_op) { check_folder("", "reference", is_unknown_op); }

BOOST_AUTO_TEST_CASE(highway_passes_every_op_on_plain_types) {
  check_folder("", "highway", [](const Result& result) {
    return is_unknown_op(result) || block_elements(parse_dtype(result.dtype)) > 1;
  });
}

BOOST_AUTO_TEST_CASE(void_has_every_shape_and_dtype) {
  check_folder("", "void", [](const Result& result) {
    return is_unknown_op(result) || result.message == "the refusal depends on values";
  });
}

BOOST_AUTO_TEST_SUITE_END()
