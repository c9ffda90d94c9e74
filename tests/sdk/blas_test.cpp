#include <dlfcn.h>

#include <boost/test/unit_test.hpp>
#include <future>

#include "ferrule/plugin.h"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace blas_test {

void* loaded_openblas() { return dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD); }

/// Small integers, whose products sum exactly in any order.
Tensor integers(const Context& context, const Shape& shape) {
  std::vector<float> values(shape.element_count());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(index * index % 13) - 6;
  }
  return context.from_data(shape, values);
}

/// Crosses tile borders in both directions, and leaves a last tile of one row.
std::vector<float> large_product(const Context& context) {
  return linear(integers(context, {257, 19}), integers(context, {300, 19}),
                integers(context, {300}))
      .to_vector();
}

FerruleTensor matrix(int64_t rows, int64_t columns, int64_t row_stride) {
  return {.shape = {rows, columns}, .strides = {row_stride, 1}, .rank = 2, .dtype = FERRULE_F32};
}

bool accepts_matmul(const FerruleTensor& a, const FerruleTensor& b) {
  const auto path = test::build_dir() / "lib/ferrule/libferrule_blas.so";
  void* library = dlopen(path.c_str(), RTLD_NOW);
  BOOST_REQUIRE(library != nullptr);
  const auto entry =
      reinterpret_cast<decltype(&ferrule_plugin_entry)>(dlsym(library, FERRULE_PLUGIN_ENTRY_NAME));
  const std::array inputs{a, b};
  const FerruleTensor output = matrix(a.shape[0], b.shape[1], b.shape[1]);
  const FerruleCall call{sizeof call, FERRULE_OP_MATMUL, 2, 1, inputs.data(), &output};
  uint64_t workspace_bytes = 0;
  return entry(FERRULE_ABI_MAJOR, 0)->supports(nullptr, &call, &workspace_bytes) == FERRULE_OK;
}

}  // namespace blas_test

BOOST_AUTO_TEST_SUITE(blas_test)

// Libraries are never unloaded, so this case comes first.
BOOST_AUTO_TEST_CASE(openblas_loads_only_with_its_backend) {
  large_product(Context::open({.chain = {"highway", "reference"}}));
  BOOST_TEST(loaded_openblas() == nullptr);
  test::context("blas");
  BOOST_TEST(loaded_openblas() != nullptr);
}

BOOST_AUTO_TEST_CASE(products_match_hand_calculations) {
  const Context blas = test::context("blas");
  const Tensor a = blas.from_data<float>({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor bias = blas.from_data<float>({2}, {100, 200});
  CHECK_VALUES(matmul(a, a.transpose()), {14, 32, 32, 77});
  CHECK_VALUES(linear(a, a, bias), {114, 232, 132, 277});
  CHECK_VALUES(linear(blas.zeros({2, 0}), blas.zeros({2, 0}), bias), {100, 200, 100, 200});
  CHECK_VALUES(matmul(blas.zeros({1, 0}), blas.zeros({0, 2})), {0, 0});
  CHECK_VALUES(matmul(blas.zeros({0, 2}), a), {});
}

BOOST_AUTO_TEST_CASE(transposed_and_padded_operands_are_not_copied) {
  const auto view = [](const Context& context, int64_t rows, int64_t columns, bool transposed) {
    const Tensor whole = integers(context, {2, 9, 11});
    return (transposed ? whole.transpose() : whole).slice(1, 1, 1 + rows).slice(2, 2, 2 + columns);
  };
  const Context blas = test::context("blas");
  const Context reference = test::context("reference");
  for (const int64_t rows : {1, 4}) {
    for (const bool left : {false, true}) {
      for (const bool right : {false, true}) {
        const Tensor a = view(blas, rows, 5, left);
        const Tensor b = view(blas, 5, 3, right);
        const uint64_t before = blas.memory_statistics().allocations;
        const Tensor product = matmul(a, b);
        BOOST_TEST(blas.memory_statistics().allocations == before + 1);
        const Tensor wanted = matmul(view(reference, rows, 5, left), view(reference, 5, 3, right));
        BOOST_TEST(product.to_vector() == wanted.to_vector());
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(sizes_beyond_int_are_declined) {
  constexpr int64_t kHuge = int64_t{1} << 31;
  BOOST_TEST(accepts_matmul(matrix(2, 2, kHuge - 1), matrix(2, 2, 2)));
  BOOST_TEST(!accepts_matmul(matrix(2, 2, kHuge), matrix(2, 2, 2)));
  BOOST_TEST(!accepts_matmul(matrix(kHuge, 2, 2), matrix(2, 2, 2)));
  BOOST_TEST(!accepts_matmul(matrix(1, kHuge, kHuge), matrix(kHuge, 1, 1)));
  BOOST_TEST(!accepts_matmul(matrix(2, 2, 2), matrix(2, kHuge, kHuge)));
}

BOOST_AUTO_TEST_CASE(contexts_run_side_by_side_and_leave_the_programs_thread_count) {
  const std::vector<float> wanted = large_product(test::context("reference"));
  test::context("blas");
  void* openblas = loaded_openblas();
  reinterpret_cast<void (*)(int)>(dlsym(openblas, "openblas_set_num_threads"))(3);
  const auto thread_count =
      reinterpret_cast<int (*)()>(dlsym(openblas, "openblas_get_num_threads"));
  const int before = thread_count();

  std::vector<std::future<bool>> runs;
  for (const int threads : {1, 2, 3}) {
    runs.push_back(std::async(std::launch::async, [&wanted, threads] {
      const Context blas = Context::open({.chain = {"blas"}, .threads = threads});
      for (int repeat = 0; repeat < 20; ++repeat) {
        if (large_product(blas) != wanted) return false;
      }
      return true;
    }));
  }
  for (auto& run : runs) BOOST_TEST(run.get());
  BOOST_TEST(thread_count() == before);
}

BOOST_AUTO_TEST_CASE(the_rest_of_a_chain_runs_other_ops) {
  const Context chain = Context::open({.chain = {"blas", "highway"}});
  const Tensor a = chain.from_data<float>({1, 2}, {-3, 4});
  CHECK_VALUES(matmul(abs(a), a.transpose()), {7});
  BOOST_TEST(chain.op_statistics().size() == 2U);
  for (const OpStatistics& entry : chain.op_statistics()) {
    BOOST_TEST(entry.backend == (entry.op == "matmul" ? "blas" : "highway"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
