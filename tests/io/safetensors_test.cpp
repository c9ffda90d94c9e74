#include <sys/resource.h>

#include <csignal>

#include "ferrule/io.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
namespace fs = std::filesystem;

namespace safetensors_test {

std::vector<std::byte> bytes_of(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.byte_size());
  tensor.read_bytes(bytes);
  return bytes;
}

struct Fixture {
  /// Bytes that differ from their neighbours, with a period that divides no row.
  Tensor patterned(const Shape& shape, DType dtype) const {
    std::vector<std::byte> bytes(byte_size(shape, dtype));
    for (size_t index = 0; index < bytes.size(); ++index) bytes[index] = std::byte(index % 251);
    return context.from_data(shape, dtype, bytes);
  }
  void check_round_trip(const std::vector<NamedTensor>& tensors) const {
    write_safetensors(path, tensors);
    const TensorFile file = read_safetensors(context, path);
    BOOST_REQUIRE_EQUAL(file.entries().size(), tensors.size());
    for (size_t index = 0; index < tensors.size(); ++index) {
      const auto& [name, tensor] = tensors[index];
      BOOST_CHECK_EQUAL(file.entries()[index].name, name);
      BOOST_CHECK_EQUAL(to_string(file.stored_tensor(name)), to_string(tensor));
      BOOST_CHECK_MESSAGE(!file.stored_tensor(name).is_placeholder(), name << " is misaligned");
      BOOST_CHECK_MESSAGE(bytes_of(file.stored_tensor(name)) == bytes_of(tensor),
                          name << " differs");
    }
    BOOST_CHECK(file.metadata().empty());
  }
  TensorFile from_python() const {
    return read_safetensors(context, test::source_dir() / "tests/io/from_python.safetensors");
  }
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  Context context = test::context();
  test::TempDir folder;
  std::string path = folder.path() / "model.safetensors";
};

/// Makes writes fail part of the way, as a full disk does.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit{bytes, earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

}  // namespace safetensors_test

BOOST_FIXTURE_TEST_SUITE(safetensors_test, Fixture)

BOOST_AUTO_TEST_CASE(reads_what_python_wrote) {
  const TensorFile file = from_python();
  BOOST_CHECK_EQUAL(file.entries().size(), 16);
  BOOST_CHECK(file.metadata() == (Metadata{{"format", "pt"}, {"note", "a \"quoted\"\nline"}}));
  BOOST_CHECK_EQUAL(to_string(file.tensor("f32")), "f32[2, 3]");
  BOOST_CHECK_EQUAL(to_string(file.tensor("empty")), "f32[0, 3]");
  BOOST_CHECK_EQUAL(to_string(file.tensor("scalar")), "f32[]");
  for (const char* name : {"f16", "bf16", "i32", "i8", "u8"}) {
    BOOST_CHECK_EQUAL(to_string(file.tensor(name).dtype()), name);
  }
  CHECK_VALUES(file.tensor("f32"), {1.5, -2, 3, 4, 5, 6});
  CHECK_VALUES(file.tensor("f16"), {0.5, -65504});
  CHECK_VALUES(file.tensor("bf16"), {1, -2.5});
  CHECK_VALUES(file.tensor("i32"), {INT32_MIN, 7});
  CHECK_VALUES(file.tensor("i8"), {-128, 0, 127});
  CHECK_VALUES(file.tensor("u8"), {255});
  CHECK_VALUES(file.tensor("scalar"), {42});
  CHECK_VALUES(file.tensor("größe"), {9});
  CHECK_ERROR(InputError, file.tensor("scaler"), "did you mean \"scalar\"");
}

BOOST_AUTO_TEST_CASE(converts_or_lists_the_dtypes_that_ferrule_lacks) {
  const TensorFile file = from_python();
  BOOST_CHECK_EQUAL(file.entry("i64").stored_dtype, "i64");
  BOOST_CHECK_EQUAL(file.entry("i64").stored_bytes, 16);
  BOOST_CHECK(file.tensor("i64").to_vector<int32_t>() == (std::vector{INT32_MIN, INT32_MAX}));
  BOOST_CHECK(file.tensor("i16").to_vector<int32_t>() == (std::vector{-32768, 5}));
  BOOST_CHECK(file.tensor("bool").to_vector<uint8_t>() == (std::vector<uint8_t>{1, 0, 1}));
  CHECK_VALUES(file.tensor("f64"), {0.1, -HUGE_VAL});
  CHECK_ERROR(InputError, file.tensor("i64_large"),
              "element 1 is 2147483648, which does not fit in i32");
  CHECK_ERROR(InputError, file.tensor("f64_large"),
              "element 0 is 1e+300, which does not fit in f32");
  BOOST_CHECK(!file.entry("f8").dtype);
  CHECK_ERROR(InputError, file.tensor("f8"),
              "from_python.safetensors: tensor \"f8\" has the dtype \"f8_e4m3\"");
}

BOOST_AUTO_TEST_CASE(writes_the_bytes_that_the_format_defines) {
  write_safetensors(path, {{"b", context.from_data<uint8_t>({1}, {7})}, {"a", context.ones({})}},
                    {{"k", "v\n"}});
  std::string header = R"({"__metadata__":{"k":"v\n"},)"
                       R"("b":{"dtype":"U8","shape":[1],"data_offsets":[4,5]},)"
                       R"("a":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})";
  header.resize(184, ' ');
  BOOST_CHECK_EQUAL(test::read_file(path), std::string("\xb8\0\0\0\0\0\0\0", 8) + header +
                                               std::string("\0\0\x80\x3f\x07", 5));
}

BOOST_AUTO_TEST_CASE(every_dtype_makes_the_round_trip) {
  std::vector<NamedTensor> tensors{{"odd", patterned({3}, DType::u8)}};
  for (int index = FERRULE_DTYPE_COUNT - 1; index >= 0; --index) {
    const auto dtype = static_cast<DType>(index);
    tensors.push_back({to_string(dtype), dtype == DType::bool_
                                             ? context.from_data<bool>({3}, {true, false, true})
                                             : patterned({3, 3 * block_elements(dtype)}, dtype)});
    tensors.push_back({"empty " + to_string(dtype), patterned({2, 0}, dtype)});
  }
  const std::vector<uint64_t> words{~uint64_t{0}, 0x3f, 5, 0x21};
  tensors.push_back(
      {"short rows", context.from_data({2, 70}, DType::bits, std::as_bytes(std::span(words)))});
  check_round_trip(tensors);
  check_round_trip({});
}

BOOST_AUTO_TEST_CASE(views_are_written_in_row_major_order) {
  check_round_trip({
      {"transposed", transpose(patterned({700, 900}, DType::i32))},
      {"long rows", slice(patterned({1, 2, 600'001}, DType::i32), 2, 0, 600'001, 2)},
      {"blocks", slice(patterned({2, 32 * 40'000}, DType::q8_0), 1, 32, 32 * 40'000)},
      {"broadcast", broadcast(patterned({5, 1}, DType::f16), {2, 5, 3})},
      {"placeholder", context.zeros({4})},
  });
}

BOOST_AUTO_TEST_CASE(tensors_in_a_device_are_written) {
  const Context device =
      Context::open({.chain = {test::test_plugin("device_plugin"), "reference"}});
  const Tensor host = patterned({700, 900}, DType::i32);
  const Tensor remote = device.from_data(host.shape(), host.dtype(), bytes_of(host));
  CHECK_ERROR(InputError, remote.data(), "not in host memory");
  write_safetensors(path, {{"whole", remote}, {"transposed", transpose(remote)}});
  const TensorFile file = read_safetensors(device, path);
  BOOST_CHECK(bytes_of(file.tensor("whole")) == bytes_of(host));
  BOOST_CHECK(bytes_of(copy(transpose(file.tensor("transposed")))) == bytes_of(host));
}

BOOST_AUTO_TEST_CASE(tensors_map_the_file_and_never_change_it) {
  write_safetensors(path, {{"w", context.ones({1000})}});
  const size_t live_bytes = context.memory_statistics().live_bytes;
  const Tensor mapped = read_safetensors(context, path).tensor("w");
  BOOST_CHECK_EQUAL(context.memory_statistics().live_bytes, live_bytes);
  fill_in_place(mapped, 2);
  CHECK_VALUES(sum(mapped), {2000});
  CHECK_VALUES(sum(read_safetensors(context, path).tensor("w")), {1000});
}

BOOST_AUTO_TEST_CASE(a_file_can_be_saved_over_its_own_mapping) {
  write_safetensors(path, {{"w", context.from_data({2}, {1.F, 2.F})}});
  const Tensor mapped = read_safetensors(context, path).tensor("w");
  write_safetensors(path, {{"first", context.zeros({9})}, {"w", mapped}});
  CHECK_VALUES(mapped, {1, 2});
  CHECK_VALUES(read_safetensors(context, path).tensor("w"), {1, 2});
}

BOOST_AUTO_TEST_CASE(a_failed_write_leaves_the_earlier_file_and_nothing_else) {
  write_safetensors(path, {{"w", context.ones({2})}});
  const std::string earlier = test::read_file(path);
  const std::string message = test::error_from<Error>([&] {
    const FileSizeLimit limit(4096);
    write_safetensors(path, {{"w", context.ones({10'000})}});
  });
  BOOST_CHECK_EQUAL(message,
                    path + ": cannot write it: File too large; any earlier file is unchanged");
  const Tensor failing =
      context.placeholder({2}, DType::f32, []() -> Tensor { throw Error("no values"); });
  CHECK_ERROR(Error, write_safetensors(path, {{"w", failing}}), "no values");
  BOOST_CHECK(test::read_file(path) == earlier);
  BOOST_CHECK_EQUAL(file_count(), 1);
}

BOOST_AUTO_TEST_CASE(links_and_permissions_survive) {
  const fs::path link = folder.path() / "latest";
  fs::create_symlink("model.safetensors", link);
  write_safetensors(link, {});
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  write_safetensors(link, {{"w", context.ones({1})}});
  BOOST_CHECK(fs::is_symlink(link));
  BOOST_CHECK(fs::status(path).permissions() == owner_only);
  BOOST_CHECK(read_safetensors(context, path).contains("w"));
}

BOOST_AUTO_TEST_CASE(another_format_converts_and_is_left_alone) {
  const std::string source = folder.path() / "x.npy";
  write_npy(source, context.from_data({2}, {3, 4}));
  write_safetensors(path, open_tensor_file(context, source));
  CHECK_VALUES(read_safetensors(context, path).tensor("x"), {3, 4});
  CHECK_VALUES(read_npy(context, source), {3, 4});
}

BOOST_AUTO_TEST_CASE(refuses_what_it_cannot_write) {
  const Tensor one = context.ones({1});
  CHECK_ERROR(InputError, write_safetensors(path, {{"w", one}, {"w", one}}),
              "two tensors are named \"w\"");
  CHECK_ERROR(InputError, write_safetensors(path, {{"__metadata__", one}}), "reserves the name");
  CHECK_ERROR(InputError, write_safetensors(path, {{"w", Tensor()}}), "tensor \"w\" is undefined");
  CHECK_ERROR(InputError, write_safetensors(path, {{"\xff", one}}), "not valid UTF-8");
  CHECK_ERROR(InputError, write_safetensors(path, {{"w", test::context("void").ones({1})}}),
              "no values");
  CHECK_ERROR(InputError,
              write_safetensors(path, {{"w", patterned({18}, DType::u8)}}, {{"w.dtype", "q4_0"}}),
              "\"w.dtype\" is reserved");
  CHECK_ERROR(InputError, write_safetensors(folder.path(), {}), "this is a folder");
  CHECK_ERROR(InputError, write_safetensors(folder.path() / "absent/file", {}),
              "No such file or directory");
  BOOST_CHECK_EQUAL(file_count(), 0);
}

BOOST_AUTO_TEST_SUITE_END()
