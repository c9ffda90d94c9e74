#include "ferrule/gguf.hpp"

#include "ferrule/error.hpp"
#include "gguf_bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::test::gguf_bytes;

namespace gguf_test {

constexpr uint64_t kHuge = ~uint64_t{0};

/// Holds the one tensor "tINDEX", whose value is the index.
std::string part(uint32_t index, uint32_t count, uint32_t tensor_count) {
  return gguf({.keys = {key("split.no", index), key("split.count", count),
                        key("split.tensors.count", tensor_count)},
               .tensors = {tensor("t" + std::to_string(index), {1}, 0)},
               .data = raw(static_cast<float>(index))});
}

struct Fixture : test::TempDir {
  GgufFile open(const std::string& bytes) const {
    return GgufFile::open(context, write("model.gguf", bytes));
  }
  void check_refused(const std::string& bytes, const std::string& cause) const {
    BOOST_CHECK_THROW(open(bytes), InputError);
    CHECK_ERROR(InputError, open(bytes), "model.gguf: ");
    CHECK_ERROR(InputError, open(bytes), cause);
  }

  Context context = test::context();
  std::string sample = test::source_dir() / "tests/io/from_python.gguf";
};

}  // namespace gguf_test

BOOST_FIXTURE_TEST_SUITE(gguf_test, Fixture)

BOOST_AUTO_TEST_CASE(reads_every_kind_of_value) {
  const GgufFile file = GgufFile::open(context, sample);
  BOOST_TEST(file.path() == sample);
  BOOST_TEST(file.keys().size() == 19);
  BOOST_TEST(file.keys().front() == "general.architecture");
  BOOST_TEST(file.keys().back() == "texts");
  BOOST_TEST(file.integer("u8") == 255);
  BOOST_TEST(file.integer("i8") == -128);
  BOOST_TEST(file.integer("u16") == 65535);
  BOOST_TEST(file.integer("i16") == -32768);
  BOOST_TEST(file.integer("u32") == UINT32_MAX);
  BOOST_TEST(file.integer("i32") == INT32_MIN);
  BOOST_TEST(file.integer("u64") == INT64_MAX);
  BOOST_TEST(file.integer("i64") == -(int64_t{1} << 40));
  BOOST_TEST(file.real("f32") == 1.5);
  BOOST_TEST(file.real("f64") == 0.1);
  BOOST_TEST(file.real("i8") == -128);
  BOOST_TEST(file.boolean("bool"));
  BOOST_TEST(file.text("text") == "größe");
  BOOST_TEST((file.integers("integers") == std::vector<int64_t>{1, -2, 3, 4, 5}));
  BOOST_TEST((file.integers("booleans") == std::vector<int64_t>{1, 0}));
  BOOST_TEST((file.reals("reals") == std::vector{0.5, -2.0}));
  BOOST_TEST((file.texts("texts") == std::vector<std::string_view>{"a", "", "b\n"}));
  BOOST_TEST((file.is_array("texts") && !file.is_array("text") && !file.is_array("absent")));
  BOOST_TEST(file.tensors().metadata().at("integers") == "i32[5] 1, -2, 3, 4, ...");
  BOOST_TEST(file.tensors().metadata().at("bool") == "true");
}

BOOST_AUTO_TEST_CASE(a_value_of_another_kind_is_an_error) {
  const GgufFile file = GgufFile::open(context, sample);
  CHECK_ERROR(InputError, file.integer("absent"), R"(from_python.gguf: it has no key "absent")");
  CHECK_ERROR(InputError, file.integer("f32"), R"(key "f32" holds one f32, not an integer)");
  CHECK_ERROR(InputError, file.integer("integers"), "holds an array of i32, not an integer");
  CHECK_ERROR(InputError, file.integer("u64_large"), "above 2^63 - 1");
  CHECK_ERROR(InputError, file.real("text"), "not a number");
  CHECK_ERROR(InputError, file.boolean("u8"), "not a boolean");
  CHECK_ERROR(InputError, file.text("texts"), "not text");
  CHECK_ERROR(InputError, file.integers("reals"), "not an array of integers");
  CHECK_ERROR(InputError, file.reals("f32"), "not an array of numbers");
  CHECK_ERROR(InputError, file.texts("integers"), "not an array of text");
}

BOOST_AUTO_TEST_CASE(reads_plain_tensors) {
  const TensorFile file = open_tensor_file(context, sample);
  for (const std::string name : {"f32", "f16", "bf16", "f64"}) {
    BOOST_TEST(file.entry(name).stored_dtype == name);
    BOOST_CHECK_EQUAL(file.tensor(name).shape(), (Shape{2, 3}));
    CHECK_VALUES(file.tensor(name), {1.5, -2, 3, 4, 5, 6});
  }
  for (const char* name : {"i8", "i16", "i32", "i64"}) CHECK_VALUES(file.tensor(name), {-128, 127});
}

BOOST_AUTO_TEST_CASE(block_types_stay_mapped_and_decode_as_in_python) {
  const TensorFile file = open_tensor_file(context, sample);
  for (int32_t id = FERRULE_Q4_0; id <= FERRULE_NVFP4; ++id) {
    const std::string name = to_string(static_cast<DType>(id));
    const Tensor blocks = file.tensor(name);
    BOOST_TEST(to_string(blocks.dtype()) == name);
    BOOST_TEST(!blocks.is_placeholder());
    BOOST_CHECK_MESSAGE(blocks.to_vector() == file.tensor(name + ".decoded").to_vector(), name);
  }
}

BOOST_AUTO_TEST_CASE(other_tensor_types_are_listed_but_not_read) {
  const TensorFile file = open_tensor_file(context, sample);
  BOOST_CHECK_EQUAL(file.entry("other").shape, (Shape{1, 256}));
  BOOST_TEST(file.entry("other").stored_bytes == 292);
  CHECK_ERROR(InputError, file.tensor("other"), R"(tensor "other" has the dtype "Q8_K")");
  CHECK_ERROR(InputError,
              open(gguf({.tensors = {tensor("new", {4}, 0, 999)}})).tensors().tensor("new"),
              "ggml type 999");
}

BOOST_AUTO_TEST_CASE(versions_and_alignments) {
  for (const uint32_t version : {2, 3}) {
    for (const uint32_t alignment : {1, 8, 4096}) {
      const std::string bytes = gguf({.keys = {key("general.alignment", alignment)},
                                      .tensors = {tensor("a", {1}, 0)},
                                      .data = raw(7.0F),
                                      .version = version,
                                      .alignment = alignment});
      CHECK_VALUES(open(bytes).tensors().tensor("a"), {7});
    }
  }
}

BOOST_AUTO_TEST_CASE(a_count_that_looks_like_json_is_still_gguf) {
  Contents contents;
  for (int index = 0; index < '{'; ++index) {
    contents.tensors.push_back(tensor(std::to_string(index), {0}, 0));
  }
  const std::string file = write("model", gguf(contents));
  BOOST_TEST(open_tensor_file(context, file).entries().size() == 123);
  CHECK_ERROR(InputError, read_safetensors(context, file), "this is a GGUF file");
}

BOOST_AUTO_TEST_CASE(any_part_opens_a_split_file) {
  for (const std::string& name : {write("m-00001-of-00002.gguf", part(0, 2, 2)).string(),
                                  write("m-00002-of-00002.gguf", part(1, 2, 2)).string()}) {
    const GgufFile file = GgufFile::open(context, name);
    BOOST_TEST(file.integer("split.no") == 0);
    CHECK_VALUES(file.tensors().tensor("t0"), {0});
    CHECK_VALUES(file.tensors().tensor("t1"), {1});
  }
  BOOST_TEST(open(part(0, 0, 1)).tensors().contains("t0"));
}

BOOST_AUTO_TEST_CASE(parts_must_agree) {
  const std::string first = write("m-00001-of-00002.gguf", part(0, 2, 3));
  CHECK_ERROR(InputError, GgufFile::open(context, first),
              "m-00002-of-00002.gguf: part 2 of 2 is missing");
  const auto with_second = [&](const std::string& bytes) {
    write("m-00002-of-00002.gguf", bytes);
    GgufFile::open(context, first);
  };
  CHECK_ERROR(InputError, with_second(part(1, 3, 3)), "part 2 of 3, not 2 of 2");
  CHECK_ERROR(InputError, with_second(part(0, 2, 3)), "part 1 of 2, not 2 of 2");
  CHECK_ERROR(InputError, with_second(part(1, 2, 4)),
              "a model of 4 tensors, but part 1's model has 3");
  CHECK_ERROR(InputError, with_second(part(1, 2, 3)),
              "parts hold 2 tensors, but split.tensors.count is 3");
  CHECK_ERROR(InputError, with_second(part(1, 2, 3).substr(0, 30)),
              "m-00002-of-00002.gguf: the key at byte 24: the header lacks");
  check_refused(part(0, 2, 2), R"(must end in "-00001-of-00002.gguf")");
  check_refused(part(2, 2, 2), "split.no is 2, but split.count is 2");
}

BOOST_AUTO_TEST_CASE(a_file_cut_anywhere_says_so) {
  const std::string whole =
      gguf({.keys = {text("k") + u32(kArray) + u32(kText) + u64(1) + text("x")},
            .tensors = {tensor("a", {4}, 0)},
            .data = std::string(16, '\0')});
  for (size_t size = 1; size < whole.size(); ++size) {
    check_refused(whole.substr(0, size), "cut short");
  }
  check_refused(whole.substr(0, whole.size() - 5), "5 of its 112 bytes are missing");
}

BOOST_AUTO_TEST_CASE(other_files_are_named) {
  check_refused("", "empty");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
  check_refused("<!DOCTYPE html><html>", "web page");
  check_refused("tjgg and so on", "older than GGUF");
  check_refused("some notes", "not a GGUF file");
  check_refused(gguf({.version = 1}), "version 1");
  check_refused(gguf({.version = 4}), "version 4");
  check_refused(gguf({.version = 3 << 24}), "big-endian");
  BOOST_TEST(is_gguf(sample));
  BOOST_TEST((!is_gguf(path()) && !is_gguf(path() / "absent") && !is_gguf(write("notes", "GG"))));
}

BOOST_AUTO_TEST_CASE(bad_metadata) {
  const auto with_value = [](const std::string& value) {
    return gguf({.keys = {text("k") + value}});
  };
  check_refused("GGUF" + u32(3) + u64(kHuge) + u64(0), "tensors, and the limit is 65536");
  check_refused("GGUF" + u32(3) + u64(0) + u64(kHuge), "keys, and the limit is 65536");
  check_refused(gguf({.keys = {u64(kHuge)}}), "for one name, and the limit is 1024");
  check_refused(gguf({.keys = {key("k", 1)}, .tensors = {u64(kHuge)}}), "the tensor at byte 41: ");
  check_refused(gguf({.keys = {key("k", 1), key("k", 1)}}), R"(two keys are named "k")");
  check_refused(with_value(u32(13)), R"(key "k": its type is 13)");
  check_refused(with_value(u32(kText) + u64(kHuge)), "for one text");
  check_refused(with_value(u32(kArray) + u32(kArray) + u64(0)), "arrays of arrays");
  check_refused(with_value(u32(kArray) + u32(kU32) + u64(uint64_t{1} << 62)),
                "items, and the limit");
  check_refused(with_value(u32(kArray) + u32(kText) + u64(1'000'000)), "cut short");
  for (const uint32_t alignment : {0U, 24U, 1U << 31}) {
    check_refused(gguf({.keys = {key("general.alignment", alignment)}}), "power of two");
  }
}

BOOST_AUTO_TEST_CASE(bad_tensors) {
  const auto holding = [](const std::vector<std::string>& tensors) {
    return gguf({.tensors = tensors, .data = std::string(256, '\0')});
  };
  const std::string first = tensor("a", {16}, 0);
  check_refused(holding({first, tensor("a", {1}, 64)}), R"(two tensors are named "a")");
  check_refused(holding({tensor("b", {1}, 32), first}), R"(tensors "a" and "b" overlap)");
  check_refused(holding({tensor("a", {1}, 4)}), "offset 4 is no multiple of the file's alignment");
  check_refused(holding({tensor("a", {16}, kHuge - 31)}), "bytes before its data");
  check_refused(holding({tensor("a", {kHuge}, 0)}), "in one dimension");
  check_refused(holding({tensor("a", {1UL << 32, 1UL << 32}, 0)}), R"(tensor "a")");
  check_refused(holding({tensor("a", {1UL << 30, 1UL << 30}, 0)}), R"(tensor "a")");
  check_refused(holding({tensor("a", std::vector<uint64_t>(9, 1), 0)}), "9 dimensions");
  check_refused(holding({tensor("a", {128, 2}, 0, kQ4KTensor)}), "rows have 128 elements");
}

BOOST_AUTO_TEST_SUITE_END()
