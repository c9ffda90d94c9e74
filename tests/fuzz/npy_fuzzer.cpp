#include "ferrule/io.hpp"
#include "fuzz/harness.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> files = fixtures("io/npy", ".npy");
  std::erase_if(files, [](const std::string& bytes) { return !accepts(bytes); });
  return files;
}

void test_input(std::string_view bytes) {
  const Tensor tensor = read_npy(reference(), scratch_file("input.npy", bytes));
  require(tensor.element_count() <= std::ssize(bytes), "each element is in the file");
  std::vector<std::byte> values(tensor.byte_size());
  tensor.read_bytes(values);
}

}  // namespace ferrule::fuzz
