#include "ferrule/io.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace npy_test {

std::string fixture(const std::string& file) { return test::source_dir() / "tests/io/npy" / file; }

std::string file_of(const std::string& header, size_t data_bytes = 0) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data_bytes, '\0');
}

std::string with_shape(const std::string& shape, size_t data_bytes = 0) {
  return file_of("{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}", data_bytes);
}

struct Fixture {
  Tensor read(const std::string& name) const { return read_npy(context, fixture(name + ".npy")); }
  Tensor parse(const std::string& bytes) const {
    return read_npy(context, folder.write("made.npy", bytes));
  }
  void check_refused(const std::string& bytes, const std::string& cause) const {
    BOOST_CHECK_THROW(parse(bytes), InputError);
    CHECK_ERROR(InputError, parse(bytes), "made.npy: ");
    CHECK_ERROR(InputError, parse(bytes), cause);
  }
  std::string written(const Tensor& tensor) const {
    write_npy(folder.path() / "out.npy", tensor);
    return test::read_file(folder.path() / "out.npy");
  }

  Context context = test::context();
  test::TempDir folder;
};

}  // namespace npy_test

BOOST_FIXTURE_TEST_SUITE(npy_test, Fixture)

BOOST_AUTO_TEST_CASE(reads_every_version_and_byte_order) {
  for (const char* name : {"f32", "version2", "version3", "big_endian"}) {
    BOOST_TEST(to_string(read(name)) == "f32[2, 3]");
    CHECK_VALUES(read(name), {1.5, -2, 3, 4, 5, 6});
  }
  BOOST_TEST(to_string(read("scalar")) == "f32[]");
  BOOST_TEST(read("scalar").item() == 42);
  BOOST_TEST(to_string(read("empty")) == "f32[0, 3]");
  // Another writer's quotes and order, Python 2's longs, and data that is not aligned.
  CHECK_VALUES(parse(file_of(R"({"shape":(2L,),"fortran_order":False,"descr":"<f4"})", 8)), {0, 0});
}

BOOST_AUTO_TEST_CASE(maps_both_element_orders) {
  const Tensor rows = read("f32");
  const Tensor columns = read("fortran");
  BOOST_TEST(context.memory_statistics().allocations == 0);
  BOOST_CHECK(!rows.is_placeholder() && !columns.is_placeholder());
  for (const Tensor& tensor : {columns, read("fortran_big_endian_i64")}) {
    BOOST_CHECK(tensor.shape() == Shape({2, 3, 2}));
    CHECK_VALUES(tensor, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  }
}

BOOST_AUTO_TEST_CASE(reads_and_converts_dtypes) {
  CHECK_VALUES(read("f16"), {0.5, -65504});
  CHECK_VALUES(read("i32"), {-2147483648.0, 7});
  CHECK_VALUES(read("i8"), {-128, 127});
  CHECK_VALUES(read("u8"), {255});
  CHECK_VALUES(read("f64"), {0.1, -INFINITY});
  BOOST_CHECK(read("u16").to_vector<int32_t>() == std::vector<int32_t>({65535, 1}));
  BOOST_CHECK(read("bool").to_vector<uint8_t>() == std::vector<uint8_t>({1, 0}));
  CHECK_ERROR(InputError, read("i64_large"), "element 1 is 2147483648, which does not fit in i32");
}

BOOST_AUTO_TEST_CASE(writes_the_bytes_that_numpy_does) {
  for (const std::string name : {"f32", "f16", "i32", "i8", "u8", "scalar", "empty"}) {
    BOOST_CHECK_MESSAGE(written(read(name)) == test::read_file(fixture(name + ".npy")), name);
  }
  const Tensor strided = context.from_data({3, 2}, {1.5, 4, -2, 5, 3, 6}).transpose();
  BOOST_CHECK(written(strided) == test::read_file(fixture("f32.npy")));
}

BOOST_AUTO_TEST_CASE(a_refused_write_keeps_the_earlier_file) {
  const std::string earlier = written(read("f32"));
  CHECK_ERROR(InputError, written(context.zeros({2}, DType::bf16)), "NumPy has no bf16");
  CHECK_ERROR(InputError, written(Tensor()), "undefined");
  CHECK_ERROR(InputError, written(test::context("void").zeros({2})), "no values");
  BOOST_CHECK(written(read_npy(context, folder.path() / "out.npy")) == earlier);
}

BOOST_AUTO_TEST_CASE(other_contents_are_named) {
  CHECK_ERROR(InputError, read("object"), "object array");
  CHECK_ERROR(InputError, read("structured"), "structured array");
  CHECK_ERROR(InputError, read("text"), "dtype \"<U2\"");
  CHECK_ERROR(InputError, read("complex"), "dtype \"c64\"");
  CHECK_ERROR(InputError, read_npy(context, fixture("archive.npz")), ".npz");
  CHECK_ERROR(InputError, read_npy(context, fixture("../from_python.safetensors")),
              "a safetensors file");
  check_refused("\x80\x04\x95 and so on", "Python pickle");
  check_refused("", "empty");
  check_refused("anything at all", "not a .npy file");
}

BOOST_AUTO_TEST_CASE(damage_is_refused) {
  const std::string whole = test::read_file(fixture("f32.npy"));
  for (size_t size = 6; size < whole.size(); ++size) {
    check_refused(whole.substr(0, size), "cut short");
  }
  check_refused(whole + "xy", "2 bytes follow its array");
  check_refused(std::string(whole).replace(6, 1, "\x04"), "version 4.0");
  check_refused(std::string("\x93NUMPY\x02\x00\xa1\x86\x01\x00", 12) + std::string(100'001, ' '),
                "claims 100001 bytes, and the limit is 100000");
  check_refused(with_shape("(-1,)"), "expected an extent");
  check_refused(with_shape("(99999999999999999999,)"), "expected an extent");
  check_refused(with_shape("(4294967296, 4294967296)"), "too many elements");
  check_refused(with_shape("(1, 1, 1, 1, 1, 1, 1, 1, 1)", 4), "dimensions");
  check_refused(with_shape("(), 'shape': ()", 4), "\"shape\" is unknown or repeated");
  check_refused(with_shape("()} {", 4), "expected the end");
  check_refused(file_of("{'descr': '<f4', 'shape': ()}", 4), "no \"fortran_order\"");
  check_refused(file_of("{'fortran_order': 1}"), "True or False");
  check_refused(file_of("{'descr': '<f4"), "damaged");
}

BOOST_AUTO_TEST_CASE(formats_are_told_apart_by_content) {
  const auto open = [&](const std::string& name, const std::string& original) {
    return open_tensor_file(context, folder.write(name, test::read_file(fixture(original))));
  };
  CHECK_VALUES(open("a.safetensors", "u8.npy").tensor("a.safetensors"), {255});
  CHECK_VALUES(open("fc.bias.npy", "u8.npy").tensor("fc.bias"), {255});
  CHECK_VALUES(open("b.npy", "../from_python.safetensors").tensor("scalar"), {42});
  CHECK_ERROR(InputError, open("c.npy", "archive.npz"), "zip archive");
}

BOOST_AUTO_TEST_SUITE_END()
