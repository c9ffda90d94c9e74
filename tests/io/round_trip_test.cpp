// Random tensors in random layouts must come back from a file bit for bit.
#include <random>

#include "ferrule/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace round_trip_test {

using Bytes = std::vector<std::byte>;

constexpr uint32_t kSeeds = 100;
constexpr std::array kNpyTypes{DType::f32, DType::f16, DType::i32, DType::i8, DType::u8};

/// A tensor, and its bytes in row-major order, which were worked out without the library.
struct Drawn {
  Tensor tensor;
  Bytes bytes;
};

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  std::string text() {
    constexpr std::array kPieces{"a",  "B",    ".", " ",  "\"", "\\",
                                 "\n", "\x7f", "é", "中", "😀", "/"};
    std::string drawn;
    for (int64_t left = below(6); left > 0; --left) drawn += kPieces[below(kPieces.size())];
    return drawn;
  }

  /// Any bits, so NaNs of every payload too. Block types are contiguous, and others are views.
  Drawn tensor(DType dtype) {
    const bool is_block = block_elements(dtype) > 1;
    Shape shape;
    for (int64_t left = below(5) + is_block; left > 0; --left) {
      shape.push_back(below(12) == 0 ? 0 : 1 + below(4));
    }
    if (!is_block) return view(shape, dtype);
    shape[shape.size() - 1] *= block_elements(dtype);
    Bytes bytes = noise(byte_size(shape, dtype));
    if (dtype == DType::bits && !bytes.empty()) shorten_rows(shape, bytes);
    return {context_.from_data(shape, dtype, bytes), bytes};
  }

 private:
  Bytes noise(size_t count) {
    Bytes bytes(count);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  /// Rows of bits may end inside a word, whose rest is zero.
  void shorten_rows(Shape& shape, Bytes& bytes) {
    int64_t& length = shape[shape.size() - 1];
    const int64_t padded = length;
    length -= below(64);
    for (int64_t bit = 0; bit < 8 * std::ssize(bytes); ++bit) {
      if (bit % padded >= length) bytes[bit / 8] &= ~(std::byte{1} << bit % 8);
    }
  }

  /// Slices each dimension of a larger tensor, and then permutes them.
  Drawn view(const Shape& shape, DType dtype) {
    const auto rank = static_cast<int64_t>(shape.size());
    Shape whole, starts, steps;
    Dims order;
    for (int64_t dim = 0; dim < rank; ++dim) {
      starts.push_back(below(2));
      steps.push_back(1 + below(2));
      whole.push_back(starts[dim] + shape[dim] * steps[dim]);
      order.push_back(dim);
      std::swap(order[dim], order[below(dim + 1)]);
    }
    const Bytes source = noise(byte_size(whole, dtype));
    Drawn drawn{context_.from_data(whole, dtype, source)};
    for (int64_t dim = 0; dim < rank; ++dim) {
      drawn.tensor = drawn.tensor.slice(dim, starts[dim], whole[dim], steps[dim]);
    }
    drawn.tensor = drawn.tensor.permute(order);

    const int64_t width = block_bytes(dtype);
    for (int64_t element = 0; element < shape.element_count(); ++element) {
      Dims place = order;
      for (int64_t dim = rank - 1, rest = element; dim >= 0; rest /= shape[order[dim--]]) {
        place[order[dim]] = rest % shape[order[dim]];
      }
      int64_t offset = 0;
      for (int64_t dim = 0; dim < rank; ++dim) {
        offset = offset * whole[dim] + starts[dim] + place[dim] * steps[dim];
      }
      const auto first = source.begin() + offset * width;
      drawn.bytes.insert(drawn.bytes.end(), first, first + width);
    }
    return drawn;
  }

  std::mt19937 random_;
  Context context_ = test::context();
};

void check_same(const Tensor& read, const Drawn& written) {
  BOOST_REQUIRE_EQUAL(to_string(read), to_string(written.tensor));
  Bytes bytes(read.byte_size());
  read.read_bytes(bytes);
  BOOST_CHECK(bytes == written.bytes);
}

struct Fixture {
  Context context = test::context();
  test::TempDir folder;
  std::string first = folder.path() / "first";
  std::string second = folder.path() / "second";
};

}  // namespace round_trip_test

BOOST_FIXTURE_TEST_SUITE(round_trip_test, Fixture)

BOOST_AUTO_TEST_CASE(safetensors) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Generator generator(seed);
    std::map<std::string, Drawn> drawn;
    Metadata metadata;
    for (int64_t left = generator.below(6); left > 0; --left) {
      const auto dtype =
          static_cast<DType>(generator.below(FERRULE_BOOL));  // Not any byte is a bool.
      const std::string name = generator.text();
      drawn[name] = generator.tensor(dtype);
      const std::string key = generator.text();
      metadata[key] = generator.text();
    }
    std::vector<NamedTensor> tensors;
    tensors.reserve(drawn.size());
    for (const auto& [name, item] : drawn) tensors.push_back({name, item.tensor});
    write_safetensors(first, tensors, metadata);

    const TensorFile file = read_safetensors(context, first);
    BOOST_CHECK(file.metadata() == metadata);
    BOOST_REQUIRE_EQUAL(file.entries().size(), drawn.size());
    for (auto& [name, tensor] : tensors) {
      tensor = file.stored_tensor(name);
      check_same(tensor, drawn.at(name));
    }
    write_safetensors(second, tensors, file.metadata());
    BOOST_CHECK(test::read_file(second) == test::read_file(first));
  }
}

BOOST_AUTO_TEST_CASE(npy) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const Drawn drawn = Generator(seed).tensor(kNpyTypes[seed % kNpyTypes.size()]);
    write_npy(first, drawn.tensor);
    const Tensor read = read_npy(context, first);
    check_same(read, drawn);
    write_npy(second, read);
    BOOST_CHECK(test::read_file(second) == test::read_file(first));
  }
}

BOOST_AUTO_TEST_SUITE_END()
