#include "onnx/fixtures.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(vulkan_test)

BOOST_AUTO_TEST_CASE(each_fixture_agrees_without_a_fallback) {
  const Context context =
      Context::open({.chain = {"vulkan"},
                     .config = test::source_dir() / "tests/vulkan/llvmpipe.toml",
                     .strict = true});
  for (const std::string& name : test::onnx_fixtures()) test::check_fixture(context, name);
}

BOOST_AUTO_TEST_SUITE_END()
