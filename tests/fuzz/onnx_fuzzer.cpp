#include "ferrule/onnx.hpp"
#include "fuzz/harness.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> files = fixtures("onnx/fixtures", ".onnx");
  std::erase_if(files, [](const std::string& bytes) { return !accepts(bytes); });
  return files;
}

// Loading runs the operators that constants are folded through.
void test_input(std::string_view bytes) {
  const nn::Layer network = onnx::load(reference(), scratch_file("input.onnx", bytes));
  for (const auto& [name, weight] : network.named_parameters()) {
    require(weight.value().element_count() <= std::ssize(bytes), "each element is in the file");
    std::vector<std::byte> values(weight.value().byte_size());
    weight.value().read_bytes(values);
  }
}

}  // namespace ferrule::fuzz
