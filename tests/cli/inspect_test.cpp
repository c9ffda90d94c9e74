#include <boost/test/unit_test.hpp>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;

namespace inspect_test {

std::string safetensors_of(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header +
         std::string(data_bytes, '\x7f');
}

// Ferrule could not read the values of "steps", which do not fit in i32.
std::string sample() {
  return safetensors_of(R"({"__metadata__":{"format":"pt"},)"
                        R"("weight":{"dtype":"F16","shape":[2,3],"data_offsets":[0,12]},)"
                        R"("steps":{"dtype":"I64","shape":[],"data_offsets":[12,20]},)"
                        R"("tiny":{"dtype":"F8_E5M2","shape":[1],"data_offsets":[20,21]}})",
                        21);
}

}  // namespace inspect_test

BOOST_FIXTURE_TEST_SUITE(inspect_test, TempDir)

BOOST_AUTO_TEST_CASE(lists_tensors_totals_and_metadata) {
  const Outcome outcome = run_ferrule({"inspect", write("model.bin", sample())});
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(outcome.err == "");
  BOOST_TEST(outcome.out ==
             "name    dtype                  shape   bytes\n"
             "weight  f16                    [2, 3]     12\n"
             "steps   i64                    []          8\n"
             "tiny    f8_e5m2 (unsupported)  [1]         1\n"
             "\n3 tensors, 8 elements, 21 bytes\n"
             "\nmetadata\n  format: pt\n");
}

BOOST_AUTO_TEST_CASE(prints_json) {
  const std::string file = write("model.bin", sample());
  BOOST_TEST(
      run_ferrule({"inspect", file, "--json"}).out ==
      R"({"path": ")" + file +
          R"(", "tensors": [)"
          R"({"name": "weight", "dtype": "f16", "read_as": "f16", "shape": [2, 3], "bytes": 12}, )"
          R"({"name": "steps", "dtype": "i64", "read_as": "i32", "shape": [], "bytes": 8}, )"
          R"({"name": "tiny", "dtype": "f8_e5m2", "read_as": null, "shape": [1], "bytes": 1}], )"
          R"("metadata": {"format": "pt"}, "totals": {"tensors": 3, "elements": 8, "bytes": 21}})"
          "\n");
}

BOOST_AUTO_TEST_CASE(reads_npy) {
  check_contains(run_ferrule({"inspect", source_dir() / "tests/io/npy/fortran.npy"}).out,
                 "fortran  f32    [2, 3, 2]     48\n\n1 tensor, 12 elements, 48 bytes\n");
}

BOOST_AUTO_TEST_CASE(reads_gguf) {
  const std::string out = run_ferrule({"inspect", source_dir() / "tests/io/from_python.gguf"}).out;
  check_contains(out, "Q8_K (unsupported)  [1, 256]");
  check_contains(out, "iq2_xs              [1, 256]");
  check_contains(out, "  reals: f32[2] 0.5, -2\n");
}

BOOST_AUTO_TEST_CASE(reads_the_shards_of_a_folder) {
  write("one", sample());
  const std::string second =
      write("two", safetensors_of(R"({"__metadata__":{"format":"np"},)"
                                  R"("bias":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})",
                                  2));
  write("model.safetensors.index.json", R"({"weight_map": {"weight": "one", "bias": "two"}})");
  check_contains(run_ferrule({"inspect", path()}).out,
                 "4 tensors, 10 elements, 23 bytes\n\nmetadata\n  format: pt\n  format (" + second +
                     "): np\n");
}

BOOST_AUTO_TEST_CASE(control_characters_stay_text) {
  const std::string header =
      R"({"__metadata__":{"k\r":"\u009b\u007f"},)"
      R"("a\u001b[2J\n\u0000ö":{"dtype":"X\t","shape":[],"data_offsets":[0,1]}})";
  const std::string out = run_ferrule({"inspect", write("odd", safetensors_of(header, 1))}).out;
  check_contains(out, R"(a\x1b[2J\x0a\x00ö)");
  check_contains(out, R"(x\x09)");
  check_contains(out, R"(k\x0d: \xc2\x9b\x7f)");
}

BOOST_AUTO_TEST_CASE(bad_files_are_bad_input) {
  check_refused({"inspect"}, "FILE");
  check_refused({"inspect", path() / "absent"}, "No such file");
  check_refused({"inspect", write("cut", sample().substr(0, sample().size() - 1))}, "cut short");
  check_refused({"inspect", write("notes", "some notes")}, "none of safetensors, GGUF and .npy");
}

BOOST_AUTO_TEST_SUITE_END()
