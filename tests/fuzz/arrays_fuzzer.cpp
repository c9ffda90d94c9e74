// TinyFoA's data in .npy files. An input is a byte of options, a file of labels after its length,
// and a file of samples.
#include "data/npy_bytes.hpp"
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  using test::bytes_of;
  using test::npy;
  const std::string numbers = as_part(npy("<i2", "2,", "\7\0\xff\xff"s));
  const std::string samples = npy("|u1", "2, 6", "abcdefghijkl");
  return {"\0"s + numbers + npy(">f2", "2, 2, 1, 3", std::string(24, '@'), "True"),
          "\2"s + numbers + npy("<f8", "2, 1", bytes_of<double>({0.5, -2})),
          "\3"s + numbers + npy("|b1", "6,", "\0\1\0\1\1\1"s),
          "\0"s + as_part(npy("|u1", "2, 2", "\1\0\0\1"s, "True")) + samples,
          "\0"s + as_part(npy("<U2", "2,", bytes_of<char32_t>({U'e', 0x301, U'é', 0}))) + samples,
          "\1"s + as_part(npy("|S4", "2,", "walkrun\0"s)) + samples};
}

void test_input(std::string_view bytes) {
  const data::DataOptions options = purpose(take_byte(bytes), {.sample_shape = {2, 3}});
  scratch_file("y.npy", take_part(bytes));
  checked_contents(*data::open_dataset(scratch_file("x.npy", bytes), options));
}

}  // namespace ferrule::fuzz
