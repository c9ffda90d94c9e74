#include "ferrule/dlpack.hpp"

#include "base/dlpack.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace dlpack_test {

/// Plays the other library, with a 2 x 3 matrix.
struct Producer {
  void check_refused(const std::string& cause) {
    BOOST_CHECK_THROW(from_dlpack(context, &managed), InputError);
    CHECK_ERROR(InputError, from_dlpack(context, &managed), cause);
    BOOST_TEST(deletions == 0);
    source = original;
  }

  Context context = test::context();
  std::array<float, 8> values{0, 1, 2, 3, 4, 5, 6, 7};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{1, 2};
  int deletions = 0;
  DLTensor original{.data = values.data(),
                    .device = {kDLCPU, 0},
                    .ndim = 2,
                    .dtype = {kDLFloat, 32, 1},
                    .shape = shape.data()};
  DLManagedTensor managed{
      .dl_tensor = original, .manager_ctx = &deletions, .deleter = [](DLManagedTensor* self) {
        ++*static_cast<int*>(self->manager_ctx);
      }};
  DLTensor& source = managed.dl_tensor;
};

}  // namespace dlpack_test

BOOST_FIXTURE_TEST_SUITE(dlpack_test, Producer)

BOOST_AUTO_TEST_CASE(an_import_shares_memory_until_its_last_view_is_gone) {
  Tensor row = from_dlpack(context, &managed).slice(0, 1, 2);
  BOOST_TEST(context.memory_statistics().allocations == 0);
  values[3] = 30;
  CHECK_VALUES(row, {30, 4, 5});
  fill_in_place(row, 9);
  BOOST_TEST(values[5] == 9);
  BOOST_TEST(deletions == 0);
  row = Tensor();
  BOOST_TEST(deletions == 1);
}

BOOST_AUTO_TEST_CASE(an_import_keeps_strides_and_offset) {
  source.strides = strides.data();
  source.byte_offset = 2 * sizeof(float);
  managed.deleter = nullptr;
  CHECK_VALUES(from_dlpack(context, &managed), {2, 4, 6, 3, 5, 7});
  strides = {0, 1};
  CHECK_VALUES(from_dlpack(context, &managed), {2, 3, 4, 2, 3, 4});
  shape = {1, 3};
  strides = {-5, 2};
  CHECK_VALUES(from_dlpack(context, &managed), {2, 4, 6});
  source.ndim = 0;
  BOOST_TEST(from_dlpack(context, &managed).item() == 2);
  shape = {0, 3};
  source.ndim = 2;
  source.data = nullptr;
  BOOST_TEST(to_string(from_dlpack(context, &managed)) == "f32[0, 3]");
}

BOOST_AUTO_TEST_CASE(a_refused_import_stays_with_the_caller) {
  CHECK_ERROR(InputError, from_dlpack(context, nullptr), "null");
  source.device.device_type = kDLCUDA;
  check_refused("not the CPU");
  source.dtype.bits = 64;
  check_refused("float64");
  source.dtype.lanes = 4;
  check_refused("4 lanes");
  source.byte_offset = 2;
  check_refused("not aligned");
  source.ndim = 9;
  check_refused("9 dimensions");
  source.data = nullptr;
  check_refused("data is null");
  strides = {3, -1};
  source.strides = strides.data();
  check_refused("dimension 1 has the negative stride -1");
  strides = {1, INT64_MAX / 2};
  source.strides = strides.data();
  check_refused("beyond any memory");
  shape = {-2, 3};
  check_refused("negative extent");
}

BOOST_AUTO_TEST_CASE(an_export_outlives_its_tensor) {
  const Parameter weight(context.from_data({2, 3}, {0, 1, 2, 3, 4, 5}).slice(1, 1, 3).transpose());
  DLManagedTensor* exported = to_dlpack(weight);
  const DLTensor& view = exported->dl_tensor;
  BOOST_TEST(view.data == weight.value().data());
  weight.assign(context.zeros({2, 2}));
  // The parameter holds the five floats that its view spans.
  BOOST_TEST(context.memory_statistics().live_bytes == 20);
  BOOST_CHECK(view.device.device_type == kDLCPU && view.ndim == 2 && view.byte_offset == 0);
  BOOST_CHECK(view.shape[0] == 2 && view.shape[1] == 2);
  BOOST_CHECK(view.strides[0] == 1 && view.strides[1] == 3);
  CHECK_VALUES(from_dlpack(context, exported), {1, 4, 2, 5});
  BOOST_TEST(context.memory_statistics().live_bytes == 0);
}

BOOST_AUTO_TEST_CASE(dtypes_go_both_ways) {
  const std::vector<std::tuple<DType, int, int>> types{
      {DType::f32, kDLFloat, 32}, {DType::f16, kDLFloat, 16}, {DType::bf16, kDLBfloat, 16},
      {DType::i32, kDLInt, 32},   {DType::i8, kDLInt, 8},     {DType::u8, kDLUInt, 8}};
  for (const auto& [dtype, code, bits] : types) {
    DLManagedTensor* exported = to_dlpack(context.zeros({2}, dtype));
    const DLDataType type = exported->dl_tensor.dtype;
    BOOST_CHECK(type.code == code && type.bits == bits && type.lanes == 1);
    BOOST_TEST(from_dlpack(context, exported).dtype() == dtype);
  }
  CHECK_ERROR(InputError, std::ignore = to_dlpack(context.zeros({32}, DType::q8_0)),
              "no dtype for q8_0[32]");
  CHECK_ERROR(InputError, std::ignore = to_dlpack(test::context("void").zeros({2})),
              "not in host memory");
}

BOOST_AUTO_TEST_CASE(a_mapped_file_is_never_handed_out) {
  const test::TempDir folder;
  const std::string path = folder.write("bytes", "abc");
  const Tensor mapped = context.mapped({3}, DType::u8, path);
  DLManagedTensor* exported = to_dlpack(mapped);
  *static_cast<char*>(exported->dl_tensor.data) = 'z';
  exported->deleter(exported);
  CHECK_VALUES(mapped, {'z', 'b', 'c'});
  BOOST_TEST(test::read_file(path) == "abc");
}

BOOST_AUTO_TEST_CASE(version_1_shares_a_mapped_file_for_reading) {
  const test::TempDir folder;
  DLManagedTensorVersioned* exported = nullptr;
  {
    const Tensor mapped = context.mapped({3}, DType::u8, folder.write("bytes", "abc"));
    const void* bytes = mapped.data();
    exported = to_versioned_dlpack(mapped);
    BOOST_TEST(exported->flags == 1);
    BOOST_TEST(exported->dl_tensor.data == bytes);
    fill_in_place(mapped, 7);
  }
  exported->version.major = 2;
  CHECK_ERROR(InputError, from_versioned_dlpack(context, exported), "it has DLPack 2.0");
  exported->version.major = 1;
  const Tensor imported = from_versioned_dlpack(context, exported);
  CHECK_VALUES(imported, {'a', 'b', 'c'});
  // This would fault if it wrote to the mapping.
  fill_in_place(imported, 1);
  CHECK_VALUES(imported, {1, 1, 1});
}

BOOST_AUTO_TEST_SUITE_END()
