// Runs a fuzzer without libFuzzer: on the files named, or else on its seeds and damaged copies.
#include <iostream>
#include <random>

#include "fuzz/harness.hpp"
#include "support/files.hpp"

namespace {

using namespace ferrule;

constexpr size_t kDamagedCopies = 200;

void replay_seeds() {
  const std::vector<std::string> seeds = fuzz::seeds();
  fuzz::require(!seeds.empty(), "there are seeds");
  for (const std::string& seed : seeds) fuzz::test_input(seed);

  std::mt19937 random(1);
  size_t refused = 0;
  for (size_t copy = 0; copy < kDamagedCopies; ++copy) {
    std::string bytes = seeds[random() % seeds.size()];
    if (bytes.empty()) continue;
    const size_t place = random() % bytes.size();
    if (copy % 4 == 0) {
      bytes.resize(place);
    } else {
      bytes[place] = static_cast<char>(random());
    }
    refused += !fuzz::accepts(bytes);
  }
  std::cout << seeds.size() << " seeds accepted, " << refused << " damaged copies refused\n";
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count == 1) replay_seeds();
    for (int index = 1; index < count; ++index) fuzz::test_input(test::read_file(arguments[index]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
