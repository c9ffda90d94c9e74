#include <boost/test/unit_test.hpp>
#include <random>

#include "ferrule/registry.hpp"
#include "support/tensors.hpp"

namespace ferrule {
namespace quantized_linear_test {

// More rows than the kernel rounds at once, and columns that end in a part of a vector.
constexpr int64_t kRows = 131;
constexpr int64_t kColumns = 173;

/// Bytes below 0x40 make every f16 in a block finite, wherever it lies.
Tensor random_weight(const Context& context, DType dtype, int64_t depth) {
  std::vector<std::byte> bytes(kColumns * depth / block_elements(dtype) * block_bytes(dtype));
  std::seed_seq seed{depth};
  std::mt19937 random(seed);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() % 0x40);
  return context.from_data({kColumns, depth}, dtype, bytes);
}

/// Whole numbers with 127 in every block, which rounding to 8 bits leaves as they are.
Tensor exact_activations(const Context& context, int64_t depth) {
  std::vector<float> values(kRows * depth);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<float>(i % 32 == 5 ? 127 : i * 7919 % 251 - 125);
  }
  return context.from_data({kRows, depth}, values);
}

Tensor product(const Context& context, DType dtype, int64_t first_row, int64_t end_row) {
  const int64_t depth = 2 * 256 + block_elements(dtype) % 256;
  return linear(exact_activations(context, depth).slice(0, first_row, end_row),
                random_weight(context, dtype, depth));
}

Context highway(const std::string& max_target, int threads) {
  Registry registry = Registry::load({}, {"highway"});
  if (!max_target.empty()) registry.backend("highway").options["max_target"] = max_target;
  return Context::from_registry(registry, {.threads = threads, .strict = true});
}

template <class Check>
void for_each_block_type(const Check& check) {
  for (int32_t id = FERRULE_Q4_0; id <= FERRULE_NVFP4; ++id) {
    BOOST_TEST_CONTEXT(to_string(static_cast<DType>(id))) { check(static_cast<DType>(id)); }
  }
}

void check_close(const Tensor& result, const Tensor& expected) {
  const std::vector<float> got = result.to_vector();
  const std::vector<float> want = expected.to_vector();
  float largest = 0;
  float error = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    largest = std::max(largest, std::abs(want[i]));
    if (!(std::abs(got[i] - want[i]) <= error)) error = std::abs(got[i] - want[i]);
    BOOST_REQUIRE(std::isfinite(error));
  }
  BOOST_TEST(error < 1e-5F * largest);
}

}  // namespace quantized_linear_test

BOOST_AUTO_TEST_SUITE(quantized_linear_test)

BOOST_AUTO_TEST_CASE(activations_that_fit_in_8_bits_lose_nothing) {
  for_each_block_type([](DType dtype) {
    check_close(product(highway("", 2), dtype, 0, kRows),
                product(test::context(), dtype, 0, kRows));
  });
}

BOOST_AUTO_TEST_CASE(the_largest_integers_do_not_overflow) {
  // All ones make the largest quants and scales; 0xfb in the odd bytes keeps each f16 finite.
  const auto largest_product = [](const Context& context, DType dtype, int64_t rows) {
    std::vector<std::byte> bytes(kColumns * 256 / block_elements(dtype) * block_bytes(dtype));
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = std::byte{i % 2 == 0 ? uint8_t{0xff} : uint8_t{0xfb}};
    for (size_t block = 0; block < bytes.size(); block += block_bytes(dtype)) {
      // These keep their exponents elsewhere.
      if (dtype == DType::mxfp4) bytes[block] = std::byte{140};
      if (dtype == DType::iq1_m) bytes[block + 53] = std::byte{0xbf};
    }
    return linear(context.full({rows, 256}, -3), context.from_data({kColumns, 256}, dtype, bytes));
  };
  for (const char* max_target : {"", "scalar"}) {
    for_each_block_type([&](DType dtype) {
      for (const int64_t rows : {1, 5}) {
        check_close(largest_product(highway(max_target, 2), dtype, rows),
                    largest_product(test::context(), dtype, rows));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(activations_too_small_to_invert_keep_their_precision) {
  const auto tiny_product = [](const Context& context) {
    return linear(exact_activations(context, 256) * 0x1p-129,
                  random_weight(context, DType::q4_k, 256));
  };
  check_close(tiny_product(highway("", 2)), tiny_product(test::context()));
}

BOOST_AUTO_TEST_CASE(a_row_depends_on_neither_other_rows_nor_threads) {
  for (const char* max_target : {"", "scalar"}) {
    const Context one_thread = highway(max_target, 1);
    const Context three_threads = highway(max_target, 3);
    for_each_block_type([&](DType dtype) {
      const Tensor all = product(three_threads, dtype, 0, kRows);
      for (const int64_t count : {1, 2, 3, 4, 9, 18}) {
        BOOST_CHECK(product(one_thread, dtype, kRows - count, kRows).to_vector() ==
                    all.slice(0, kRows - count, kRows).to_vector());
      }
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ferrule
