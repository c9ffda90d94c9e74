#include "base/json.hpp"
#include "cli/run.hpp"
#include "onnx/fixtures.hpp"

using namespace ferrule;

namespace commands_test {

struct Files {
  Files() { write_safetensors(inputs, test::recorded(context, "encoder_dynamo", "in")); }

  test::TempDir folder;
  Context context = test::context();
  std::string model = test::onnx_path("encoder_dynamo");
  std::string inputs = folder.path() / "inputs.safetensors";
  std::string out = folder.path() / "out.safetensors";

  void check_saved(const std::string& name) const {
    const TensorFile file = read_safetensors(context, out);
    std::vector<NamedTensor> outputs;
    for (const TensorFile::Entry& entry : file.entries())
      outputs.push_back({entry.name, file.stored_tensor(entry.name)});
    test::check_outputs(context, name, outputs);
  }
};

Json json_of(std::vector<std::string> arguments) {
  arguments.emplace_back("--json");
  const test::Outcome outcome = test::run_ferrule(arguments);
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return Json::parse(outcome.out);
}

}  // namespace commands_test

BOOST_FIXTURE_TEST_SUITE(commands_test, commands_test::Files)

BOOST_AUTO_TEST_CASE(run_saves_outputs_in_the_graphs_dtypes) {
  write_safetensors(inputs, test::recorded(context, "arithmetic", "in"));
  const Json result = json_of(
      {"run", test::onnx_path("arithmetic"), "--input", inputs, "--out", out, "--repeat", "3"});
  BOOST_TEST(result.at("seconds").get<double>() > 0);
  check_saved("arithmetic");
}

BOOST_AUTO_TEST_CASE(run_takes_named_arrays_and_an_empty_file) {
  std::vector<std::string> arguments{"run", model,     "--out",
                                     out,   "--input", folder.write("empty", "")};
  for (const auto& [name, tensor] : test::recorded(context, "encoder_dynamo", "in")) {
    const std::string path = folder.path() / ("a=" + name + ".npy");
    write_npy(path, tensor);
    arguments.insert(arguments.end(), {"--input", name + "=" + path});
  }
  // The second run replaces the first one's outputs.
  for (int run = 0; run < 2; ++run) json_of(arguments);
  check_saved("encoder_dynamo");
}

BOOST_AUTO_TEST_CASE(run_replaces_no_input_and_no_other_file) {
  const std::string before = test::read_file(inputs);
  test::check_refused({"run", model, "--input", inputs, "--out", inputs}, "this run reads it");
  test::check_refused({"run", model, "--input", inputs, "--out", out + ".npy"}, "as safetensors");
  std::filesystem::copy_file(inputs, out);
  test::check_refused({"run", model, "--input", inputs, "--out", out},
                      "not the outputs of an earlier");
  BOOST_CHECK(test::read_file(inputs) == before && test::read_file(out) == before);
}

BOOST_AUTO_TEST_CASE(run_names_what_is_wrong) {
  test::check_refused({"run", model}, "missing: \"x0\" i64[batch, 5], \"x1\"");
  test::check_refused({"run", model, "--input", inputs, "--input", inputs}, "given twice");
  test::check_refused({"run", model, "--input", "x0=" + inputs}, "has 2 tensors");
  test::check_refused({"run", test::onnx_path("positions"), "--input", inputs},
                      "unknown input \"x0\"");
  test::check_refused({"run", inputs}, "no ONNX model");
  test::check_refused({"run", test::onnx_path("unusual/unsupported")}, "operator BitCast");
}

BOOST_AUTO_TEST_CASE(inspect_describes_a_graph_under_any_name) {
  const Json graph = json_of({"inspect", folder.write("unnamed", test::read_file(model))});
  BOOST_TEST(graph.at("inputs").at(0) ==
             Json::parse(R"({"name": "x0", "dtype": "i64", "shape": ["batch", 5]})"));
  BOOST_TEST(graph.at("operators").at("Softmax") == 2);
  const test::Outcome refused =
      test::run_ferrule({"inspect", test::onnx_path("unusual/unsupported")});
  BOOST_TEST(refused.status == 0);
  test::check_contains(refused.out, "unsupported: operator BitCast\n");
}

BOOST_AUTO_TEST_CASE(plan_takes_extents_or_inputs) {
  const std::string network = test::onnx_path("encoder_torchscript");
  const Json plan = json_of({"plan", network, "--dim", "batch=3"});
  // The embedding, the norm, two dense layers and the gain.
  BOOST_TEST(plan.at("parameters") == 11 * 8 + 2 * 8 + 9 * 24 + 9 * 3 + 8);
  BOOST_TEST(plan.at("outputs").at(0).at("shape") == Json({3, 5, 3}));
  BOOST_TEST(json_of({"plan", network, "--input", inputs}).at("flops") == plan.at("flops"));
  BOOST_TEST(json_of({"plan", network, "--backend", "highway"}).at("declined").empty());
  write_safetensors(out, {{"x1", context.ones({3, 5}, DType::i64)}});
  BOOST_TEST(json_of({"plan", network, "--input", out}).at("outputs") == plan.at("outputs"));
  test::check_refused({"plan", network, "--dim", "bach=3"}, "did you mean \"batch\"");
}

BOOST_AUTO_TEST_SUITE_END()
