#include "ferrule/io.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace bad_safetensors_test {

std::string length_prefix(uint64_t length) {
  return {reinterpret_cast<const char*>(&length), sizeof(length)};
}

std::string file_of(const std::string& header, const std::string& data = "") {
  return length_prefix(header.size()) + header + data;
}

std::string member(const std::string& name, const std::string& dtype, const std::string& shape,
                   const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + offsets + "]}";
}

std::string file_with(const std::string& members, size_t data_bytes) {
  return file_of("{" + members + "}", std::string(data_bytes, '\x01'));
}

std::string rows_with(const std::string& metadata, size_t row_bytes) {
  const std::string size = std::to_string(row_bytes);
  return file_with(R"("__metadata__":{)" + metadata + "}," + member("w", "U8", size, "0," + size),
                   row_bytes);
}

struct Fixture {
  TensorFile open(const std::string& bytes) const {
    return read_safetensors(context, folder.write("bad.safetensors", bytes));
  }
  /// The error must be an InputError that names the file and the cause.
  void check_refused(const std::string& bytes, const std::string& cause) const {
    BOOST_CHECK_THROW(open(bytes), InputError);
    CHECK_ERROR(InputError, open(bytes), "bad.safetensors: ");
    CHECK_ERROR(InputError, open(bytes), cause);
  }

  Context context = test::context();
  test::TempDir folder;
};

}  // namespace bad_safetensors_test

BOOST_FIXTURE_TEST_SUITE(bad_safetensors_test, Fixture)

BOOST_AUTO_TEST_CASE(other_kinds_of_file_are_named) {
  check_refused("", "empty");
  check_refused("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull");
  check_refused("<!DOCTYPE html><html>", "web page");
  check_refused("PK\x03\x04 and so on", "zip archive");
  check_refused("GGUF and so on", "GGUF file");
  check_refused("anything at all", "not a safetensors file");
  check_refused("notes\n", "not a safetensors file");
  CHECK_ERROR(InputError, read_safetensors(context, folder.path() / "absent"), "No such file");
  CHECK_ERROR(InputError, read_safetensors(context, folder.path()), "a folder");
}

BOOST_AUTO_TEST_CASE(every_truncation_is_reported_as_one) {
  const std::string whole =
      file_with(member("a", "F32", "2", "0,8") + "," + member("b", "I8", "3", "8,11"), 11);
  BOOST_CHECK_EQUAL(open(whole).entries().size(), 2);
  for (size_t size = 1; size < whole.size(); ++size)
    check_refused(whole.substr(0, size), "cut short");
}

BOOST_AUTO_TEST_CASE(bad_headers) {
  check_refused(length_prefix(UINT64_MAX) + "{}", "the limit is 100000000");
  check_refused(file_of("{\"w\":"), "not valid JSON");
  check_refused(file_of("{} x"), "not valid JSON");
  check_refused(file_of(std::string("{}\0x", 4)), "not UTF-8");
  check_refused(file_of("{\"\xff\":1}"), "UTF-8");
  check_refused(file_of("{\"w\":" + std::string(100'000, '[')), "nest more than 64 deep");
  check_refused(file_of(R"({"__metadata__":[]})"), "not an object");
  check_refused(file_of(R"({"__metadata__":{"steps":3}})"), "\"steps\" is not a string");
  check_refused(file_of(R"({"w":3})"), "tensor \"w\": it has no \"dtype\"");
  check_refused(file_of(R"({"w":{"dtype":"F32"}})"), "no \"shape\"");
  const std::string tensor = member("w", "U8", "1", "0,1");
  check_refused(file_with(tensor + "," + tensor, 1), "\"w\" appears twice");
}

BOOST_AUTO_TEST_CASE(bad_shapes_and_offsets) {
  for (const char* shape : {"-1", "1.5", "\"1\"", "9223372036854775808"}) {
    check_refused(file_with(member("w", "U8", shape, "0,1"), 1), "whole numbers");
  }
  check_refused(file_with(member("w", "U8", "1,1,1,1,1,1,1,1,1", "0,1"), 1), "at most 8");
  check_refused(file_with(member("w", "F32", "4294967296,4294967296", "0,0"), 0), "too many");
  check_refused(file_with(member("w", "F32", "2,3", "0,20"), 20), "f32[2, 3] needs 24 bytes");
  check_refused(file_with(member("w", "I64", "2", "0,8"), 8), "needs 16 bytes");
  check_refused(file_with(member("w", "U8", "1", "1,0"), 1), "no smaller");
  check_refused(file_with(member("w", "U8", "1", "1"), 1), "a start, and an end");
  check_refused(file_with(member("w", "U8", "1", "9223372036854775806,9223372036854775807"), 1),
                "has only 1");
  check_refused(file_with(member("a", "U8", "4", "0,4") + "," + member("b", "U8", "4", "2,6"), 6),
                R"("a" and "b" overlap)");
  check_refused(file_with(member("w", "U8", "1", "2,3"), 3), "2 bytes before");
  check_refused(file_with(member("w", "U8", "1", "0,1"), 4), "last 3 bytes");
}

BOOST_AUTO_TEST_CASE(bad_rows_of_blocks) {
  check_refused(rows_with(R"("w.dtype":"q4_0")", 20), "a q4_0 block has 18");
  check_refused(rows_with(R"("w.dtype":"bits")", 8), "w.row_length");
  for (const std::string length : {"64", "129", "100x", ""}) {
    check_refused(rows_with(R"("w.dtype":"bits","w.row_length":")" + length + '"', 16),
                  "padded to 128 bits");
  }
  CHECK_ERROR(InputError, open(rows_with(R"("w.dtype":"bits","w.row_length":"3")", 8)).tensor("w"),
              "row 0 has bits set past its length of 3");
}

BOOST_AUTO_TEST_CASE(an_unknown_dtype_spoils_only_its_own_tensor) {
  const TensorFile file =
      open(file_with(member("new", "F3", "8", "0,3") + "," + member("w", "I32", "", "3,7"), 7));
  CHECK_ERROR(InputError, file.tensor("new"), "\"f3\", which Ferrule cannot read");
  CHECK_VALUES(file.tensor("w"), {0x01010101});
  CHECK_ERROR(InputError, open(rows_with(R"("w.dtype":"q9_9")", 50)).tensor("w"), "\"q9_9\"");
}

BOOST_AUTO_TEST_SUITE_END()
