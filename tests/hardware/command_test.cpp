#include "gpu.hpp"

using namespace ferrule;

namespace command_test {

const std::string kAbsent = "MOCK_GPU=absent ";

struct Commands : test::MockGpu {
  /// Writes a registry file that has the GPU, and gives the flag for it.
  std::string config(const std::string& chain, const std::string& keys) const {
    folder.write("gpu.toml", "chain = [" + chain + "]\n[backends.gpu]\nlibrary = \"" +
                                 test::test_plugin("mock_gpu") + "\"\n" + keys);
    return " --config gpu.toml";
  }
  std::string first(const std::string& keys) const { return config(R"("gpu", "highway")", keys); }

  void check(const std::string& command, int status, const std::vector<std::string>& parts) const {
    const Outcome outcome = paste(command);
    BOOST_TEST(outcome.status == status, command << " gave " << outcome.output);
    for (const std::string& part : parts) {
      BOOST_TEST(outcome.output.find(part) != std::string::npos,
                 command << " gave " << outcome.output << " without " << part);
    }
  }

  std::string model = " '" + test::language_fixture("llama3.gguf") + "' --context 20";
  std::string generate = "ferrule generate" + model + " --prompt a --max-tokens 2 --threads 1";
};

}  // namespace command_test

BOOST_FIXTURE_TEST_SUITE(command_test, command_test::Commands)

BOOST_AUTO_TEST_CASE(an_optional_backend_is_left_out_where_it_is_unavailable) {
  const std::string flag = first("optional = true\n[route]\nrope = \"gpu\"");
  check(generate + flag, 0, {"backend: gpu, then highway"});
  check(kAbsent + generate + flag, 0,
        {"note: the optional backend \"gpu\" is left out: no driver is installed",
         "backend: highway"});
}

BOOST_AUTO_TEST_CASE(so_is_one_whose_library_or_package_is_missing) {
  for (const std::string library : {"", "library = \"./libnone.so\""}) {
    folder.write("none.toml",
                 "chain = [\"none\", \"highway\"]\n[backends.none]\noptional = true\n" + library);
    check(generate + " --config none.toml", 0, {"\"none\" is left out"});
    check(generate + " --config none.toml --backend none,highway", 2,
          {"cannot load backend \"none\""});
    check("ferrule backends --config none.toml", 0, {"unavailable: "});
  }
}

BOOST_AUTO_TEST_CASE(any_other_failure_is_an_error) {
  const std::string cause = "backend \"gpu\" is unavailable: no driver is installed";
  check(kAbsent + generate + first(""), 2, {cause});
  check(kAbsent + generate + first("optional = true") + " --backend gpu,highway", 2, {cause});
  check(kAbsent + generate + config(R"("gpu")", "optional = true"), 2, {cause});
  check(generate + first("optional = true\noptions.colour = 1"), 2, {"unknown option"});
  check(generate + first("optional = \"true\""), 2,
        {"gpu.toml:4", "true or false, without quotes"});
  folder.write("libcut.so", "\177ELF");
  folder.write(
      "cut.toml",
      "chain = [\"cut\", \"highway\"]\n[backends.cut]\noptional = true\nlibrary = \"./libcut.so\"");
  check(generate + " --config cut.toml", 2, {"cannot load backend \"cut\""});
}

BOOST_AUTO_TEST_CASE(backends_shows_devices_and_precision) {
  const std::string flag = first("options = { memory = 3145728, flags = 3 }");
  check("ferrule backends" + flag, 0,
        {"0: Mock GPU (discrete, in use)", "3.0 MiB free of 3.0 MiB, largest allocation 256.0 MiB",
         "declares flushes denormals, no fp64"});
  check("ferrule backends --json" + flag + " | tr -d ' '", 0,
        {R"("free_bytes":3145728)", R"("largest_allocation":268435456)", R"("no_fp64":true)"});
}

BOOST_AUTO_TEST_CASE(an_unavailable_backend_outside_the_chain_fails_nothing) {
  const std::string flag = config(R"("highway")", "");
  check(kAbsent + "ferrule backends" + flag, 0, {"unavailable: no driver is installed"});
  const std::string conformance = kAbsent + "ferrule conformance --only matmul/f32/depth_1" + flag;
  check(conformance, 0, {"note: skipped, since backend \"gpu\" is unavailable"});
  check(conformance + " gpu", 2, {"no driver is installed"});
}

BOOST_AUTO_TEST_CASE(the_log_bears_the_backends_name) {
  check(generate + first("options.fault = \"warns\""), 0,
        {"warning: backend \"gpu\": running hot"});
}

BOOST_AUTO_TEST_CASE(a_named_backend_has_its_options_and_so_its_split) {
  const std::string flags =
      config(R"("highway")", "options.largest = 20000") + " --backend gpu --strict";
  const std::string split = "2 of 2 layers on gpu; the embedding and the output on highway";
  check(generate + flags, 0, {"placement: " + split});
  check("ferrule plan" + model + flags, 0, {"placement:   " + split});
  check("ferrule plan" + model + first(""), 0, {"placement:   all of 2 layers on gpu"});
}

BOOST_AUTO_TEST_SUITE_END()
