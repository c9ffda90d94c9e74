#include "cli/run.hpp"
#include "vulkan/machine.hpp"

using namespace ferrule;

BOOST_FIXTURE_TEST_SUITE(devices_test, test::Machine)

BOOST_AUTO_TEST_CASE(the_best_usable_gpu_is_the_default) {
  driver.gpus = {{"llvmpipe", VK_PHYSICAL_DEVICE_TYPE_CPU},
                 {"Acme Chip", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU},
                 {"Old Card", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_API_VERSION_1_1},
                 {"Acme Card 4090", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}};
  const auto chosen = [](const Options& options) {
    return open_exactly(options).backends().at(0).target;
  };
  BOOST_TEST(chosen({}) == "Acme Card 4090");
  BOOST_TEST(chosen({{"device", "1"}}) == "Acme Chip");
  BOOST_TEST(chosen({{"device", "CHIP"}}) == "Acme Chip");
  BOOST_TEST(chosen({{"device", "4090"}}) == "Acme Card 4090");
  BOOST_TEST(chosen({{"device", "llvmpipe"}}) == "llvmpipe");
  CHECK_ERROR(InputError, chosen({{"device", "old"}}), "3: Old Card [lacks Vulkan 1.2]");
  CHECK_ERROR(InputError, chosen({{"device", "7"}}), "no usable device matches '7'");

  const auto devices = list_devices(Registry::load().backend("vulkan"));
  BOOST_REQUIRE(devices.size() == 3U);
  BOOST_TEST(devices[1].kind == "integrated");
  BOOST_TEST(chosen({{"device", std::to_string(devices[2].index)}}) == devices[2].name);
  BOOST_TEST(devices[2].index == 2U);
}

BOOST_AUTO_TEST_CASE(a_software_device_must_be_asked_for) {
  BOOST_CHECK_THROW(open_exactly({}), UnavailableError);
  CHECK_ERROR(InputError, open_exactly({}), "0: llvmpipe (test)");
  CHECK_ERROR(InputError, open_exactly({}), "device = \"llvmpipe\"");
}

BOOST_AUTO_TEST_CASE(no_device) {
  driver.gpus.clear();
  BOOST_CHECK_THROW(open(), UnavailableError);
  CHECK_ERROR(InputError, open(), "found no device");
}

BOOST_AUTO_TEST_CASE(no_driver_or_loader) {
  const test::TempDir folder;
  const std::string optional = folder.write(
      "optional.toml", "chain = ['vulkan', 'reference']\n[backends.vulkan]\noptional = true\n");
  const std::string model = test::source_dir() / "tests/language/fixtures/llama3.gguf";
  const auto check_without = [&](const char* variable, const std::string& value,
                                 const std::string& cause) {
    setenv(variable, value.c_str(), 1);
    test::check_refused({"plan", model, "--backend", "vulkan"}, cause);
    const test::Outcome outcome = test::run_ferrule({"plan", model, "--config", optional});
    unsetenv(variable);
    BOOST_TEST(outcome.status == 0, outcome.err);
    test::check_contains(outcome.err, cause);
  };
  check_without("VK_ICD_FILENAMES", folder.path() / "missing.json", "no Vulkan driver");
  folder.write("libvulkan.so.1", "");
  check_without("LD_LIBRARY_PATH", folder.path(), "install libvulkan1");
}

BOOST_AUTO_TEST_CASE(bad_options_name_their_cause) {
  CHECK_ERROR(InputError, open({{"devise", "0"}}), "unknown option 'devise'");
  CHECK_ERROR(InputError, open({{"validate", "yes"}}), "true or false");
  CHECK_ERROR(InputError, open({{"disable", "import, warp"}}), "subgroups");
  for (const char* size : {"", "lots", "-1M", "0", "12X", "1e30", "nan", "1MM"}) {
    CHECK_ERROR(InputError, open({{"memory", size}}), "a size such as 512M");
  }
  for (const char* size : {"1.5M", "1536k", "1.5 MiB", "1.5MB", "1572864"}) {
    BOOST_TEST(device_of(open({{"memory", size}}))->free_bytes == 1572864U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
