#include <sstream>

#include "base/machine.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace storage_test {

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

std::string printed(const Tensor& tensor) { return (std::ostringstream() << tensor).str(); }

}  // namespace storage_test

BOOST_AUTO_TEST_SUITE(storage_test)

BOOST_AUTO_TEST_CASE(borrowed_memory_is_shared_and_its_owner_kept) {
  const Context context = test::context();
  auto values = std::make_shared<std::vector<float>>(std::vector<float>{1, 2, 3});
  const std::weak_ptr<std::vector<float>> watcher = values;
  Tensor view = context.borrow({3}, DType::f32, std::as_writable_bytes(std::span(*values)), values)
                    .slice(0, 1, 3);
  fill_in_place(view, 9);
  BOOST_TEST(*values == (std::vector<float>{1, 9, 9}));
  BOOST_TEST(context.memory_statistics().allocations == 0U);
  values.reset();
  BOOST_TEST(!watcher.expired());
  view = {};
  BOOST_TEST(watcher.expired());
}

BOOST_AUTO_TEST_CASE(a_mapped_file_is_copied_before_the_first_write) {
  const test::TempDir folder;
  const auto path = folder.write("weights.bin", bytes_of({1, -2, 3}));
  const Context context = test::context();
  const Tensor x = context.mapped({2}, DType::f32, path, 4);
  CHECK_VALUES(x, {-2, 3});
  BOOST_TEST(context.memory_statistics().allocations == 0U);
  clamp_in_place(x, 0, 1);
  CHECK_VALUES(x, {0, 1});
  BOOST_TEST(test::read_file(path) == bytes_of({1, -2, 3}));
}

BOOST_AUTO_TEST_CASE(a_misaligned_mapping_is_read_through_an_aligned_copy) {
  const test::TempDir folder;
  const Tensor x =
      test::context().mapped({2}, DType::f32, folder.write("odd.bin", "x" + bytes_of({4, 5})), 1);
  BOOST_TEST(reinterpret_cast<uintptr_t>(x.data()) % 4 == 0U);
  CHECK_VALUES(x, {4, 5});
}

BOOST_AUTO_TEST_CASE(bad_sizes_and_files_name_the_cause) {
  const test::TempDir folder;
  const Context context = test::context();
  CHECK_ERROR(InputError, context.mapped({3}, DType::f32, folder.write("short.bin", "1234")),
              "has only 4");
  CHECK_ERROR(InputError, context.mapped({3}, DType::f32, folder.path() / "absent.bin"),
              "absent.bin");
  CHECK_ERROR(InputError, context.mapped({3}, DType::f32, folder.path()), "folder");
  CHECK_ERROR(InputError, context.from_data({2, 2}, {1, 2, 3}), "needs 4 values, but 3 were given");
  CHECK_ERROR(InputError, context.zeros({2, -1}), "negative");
  CHECK_ERROR(InputError, context.zeros({int64_t{1} << 40, int64_t{1} << 40}), "too many elements");
  CHECK_ERROR(InputError, context.zeros({33}, DType::q4_0), "multiples of 32");
  CHECK_ERROR(Error, context.zeros({int64_t{1} << 55}).data(), "out of memory");
  CHECK_ERROR(InputError, context.full({1}, 0.5, DType::i32), "0.5 is not a value of i32");
  CHECK_ERROR(InputError, context.ones({2}).item(), "one element");
  CHECK_ERROR(InputError, context.ones({2}).to_vector<int32_t>(), "cast it first");
  CHECK_ERROR(InputError, Tensor().shape(), "undefined");
}

BOOST_AUTO_TEST_CASE(random_values_depend_on_the_seed_alone) {
  const auto draw = [](const char* backend, Seed seed) {
    return test::context(backend).random({1000}, Distribution::uniform(-1, 3), seed).to_vector();
  };
  BOOST_TEST(draw("reference", {7, 1}) == draw("highway", {7, 1}));
  BOOST_TEST(draw("reference", {7, 1}) != draw("reference", {7, 2}));
}

BOOST_AUTO_TEST_CASE(live_and_peak_bytes_follow_the_tensors) {
  for (const char* backend : {"reference", "void"}) {
    const Context context = test::context(backend);
    const Tensor kept = context.ones({100}).abs();
    BOOST_TEST(context.memory_statistics().live_bytes == 400U);
    BOOST_TEST(context.memory_statistics().peak_bytes == 800U);
  }
}

BOOST_AUTO_TEST_CASE(printing_shows_the_first_values) {
  const Context context = test::context();
  const Tensor x = context.from_data<int32_t>({2, 5}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  BOOST_TEST(printed(x.transpose()) == "i32[5, 2] {0, 5, 1, 6, 2, 7, 3, 8, ...}");
  BOOST_TEST(printed(context.full({}, 1.5, DType::f16)) == "f16[] {1.5}");
  BOOST_TEST(printed(test::context("void").ones({2})) == "f32[2]");
}

BOOST_AUTO_TEST_CASE(small_and_large_buffers_share_the_limit_of_the_cache,
                     *boost::unit_test::label("memory")) {
  constexpr int64_t kLimit = 32 << 20;
  const Context context = test::context();
  context.limit_buffer_cache(kLimit);
  const uint64_t before = resident_bytes();
  std::vector<Tensor> kept;
  for (const int64_t floats : {1 << 18, 1 << 12, 1 << 18}) {
    std::vector<Tensor> tensors(kLimit / 4 / floats);
    for (Tensor& tensor : tensors) tensor = context.zeros({floats});
    // It keeps malloc from shrinking the heap of its own accord.
    kept.push_back(context.zeros({1 << 12}));
    BOOST_TEST(resident_bytes() < before + kLimit * 5 / 4);
  }
}

BOOST_AUTO_TEST_SUITE_END()
