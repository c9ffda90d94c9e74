#pragma once

#include <filesystem>

#include "ferrule/hardware.hpp"
#include "ferrule/onnx.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

// The files of make_fixtures.py.
namespace ferrule::test {

inline std::string onnx_path(const std::string& name) {
  return source_dir() / "tests/onnx/fixtures" / (name + ".onnx");
}

/// The names of the models that have expected values.
inline std::vector<std::string> onnx_fixtures() {
  std::vector<std::string> names;
  for (const auto& entry :
       std::filesystem::directory_iterator(source_dir() / "tests/onnx/fixtures")) {
    if (entry.path().extension() == ".onnx") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

/// The tensors of a role: "in", "out" or "grad".
inline std::vector<NamedTensor> recorded(const Context& context, const std::string& name,
                                         const std::string& role) {
  const TensorFile file =
      read_safetensors(host_context(context),
                       std::filesystem::path(onnx_path(name)).replace_extension("safetensors"));
  std::vector<NamedTensor> tensors;
  for (const TensorFile::Entry& entry : file.entries()) {
    if (!entry.name.starts_with(role + "/")) continue;
    tensors.push_back({entry.name.substr(role.size() + 1), file.stored_tensor(entry.name)});
  }
  return tensors;
}

/// Integers must be equal, and floats close.
inline void check_same(const std::string& label, const Tensor& got, const Tensor& wanted) {
  BOOST_TEST_CONTEXT(label) {
    const Tensor own = got.to(wanted.context());
    BOOST_TEST(to_string(own) == to_string(wanted));
    if (is_float(wanted.dtype())) {
      const std::vector<float> values = wanted.to_vector();
      CHECK_VALUES(own, {values.begin(), values.end()}, wanted.dtype() == DType::f32 ? 2e-5 : 1e-3);
    } else {
      BOOST_TEST(
          own.cast(DType::i64).to_vector<int64_t>() == wanted.cast(DType::i64).to_vector<int64_t>(),
          boost::test_tools::per_element());
    }
  }
}

inline std::vector<NamedTensor> run_on_recorded(const Context& context, const nn::Layer& network,
                                                const std::string& name) {
  return network.as<onnx::Model>().run(recorded(context, name, "in"));
}

inline void check_outputs(const Context& context, const std::string& name,
                          const std::vector<NamedTensor>& outputs) {
  const std::vector<NamedTensor> expected = recorded(context, name, "out");
  BOOST_REQUIRE(outputs.size() == expected.size());
  for (const auto& [output, tensor] : outputs) {
    BOOST_CHECK(tensor.context() == context);
    check_same(name + ": " + output, tensor,
               std::ranges::find(expected, output, &NamedTensor::name)->tensor);
  }
}

inline void check_fixture(const Context& context, const std::string& name,
                          const onnx::LoadOptions& options = {}) {
  check_outputs(context, name,
                run_on_recorded(context, onnx::load(context, onnx_path(name), options), name));
}

}  // namespace ferrule::test
