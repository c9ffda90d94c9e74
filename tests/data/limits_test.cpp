#include "gzip_bytes.hpp"
#include "idx_bytes.hpp"
#include "image_bytes.hpp"
#include "npy_bytes.hpp"
#include "reading.hpp"

using namespace ferrule;
using namespace std::string_literals;
using test::gzipped;
using test::idx_bytes;
using test::Jpeg;
using test::npy;
namespace fs = std::filesystem;

namespace limits_test {

std::string numbered(const std::string& prefix, int count, char separator) {
  std::string text;
  for (int number = 0; number < count; ++number) {
    text += prefix + std::to_string(number) + separator;
  }
  return text;
}

// One scan for the mean, and then one for each bit of each other coefficient.
std::string jpeg_in_scans(int bits) {
  Jpeg image{8, 8, std::string(64, 50)};
  image.scans = {{.comps_in_scan = 1}};
  for (int bit = bits - 1; bit >= 0; --bit) {
    for (int coefficient = 1; coefficient < 64; ++coefficient) {
      image.scans.push_back({.comps_in_scan = 1,
                             .Ss = coefficient,
                             .Se = coefficient,
                             .Ah = bit == bits - 1 ? 0 : bit + 1,
                             .Al = bit});
    }
  }
  return image.bytes();
}

}  // namespace limits_test

BOOST_FIXTURE_TEST_SUITE(limits_test, test::Reading)

BOOST_AUTO_TEST_CASE(gzip_is_not_unpacked_for_a_shape_that_cannot_be_read) {
  options.scratch = at("absent");
  folder.write("x.gz", gzipped(idx_bytes(8, {60000, 28, 28}, "abc")));
  check_refused("x.gz", "gzipped bytes cannot hold the shape [60000, 28, 28]");
  folder.write("x.gz", gzipped(idx_bytes(8, {1, 4096, 4097}, numbered("", 20000, ' '))));
  check_refused("x.gz", "x.gz: its shape [1, 4096, 4097] gives each sample more than the limit");
}

BOOST_AUTO_TEST_CASE(a_sample_has_at_most_sixteen_million_values) {
  predict_for({2});
  const auto write_zeros = [&](const std::string& header, uint64_t count) {
    fs::resize_file(folder.write("x", header), header.size() + count);
  };
  write_zeros(idx_bytes(8, {1, 4096, 4096}, ""), 16'777'216);
  BOOST_TEST(open("x")->size() == 1);
  for (const std::string& header :
       {idx_bytes(8, {1, 16'777'217}, ""), idx_bytes(8, {16'777'217}, ""),
        npy("|u1", "1, 16777217", "", "True")}) {
    write_zeros(header, 16'777'217);
    check_refused("x", "more than the limit of 16777216 values");
  }
}

BOOST_AUTO_TEST_CASE(an_empty_extent_does_not_hide_an_impossible_shape) {
  folder.write("labels-idx1-ubyte", idx_bytes(8, {1}, "\1"));
  for (const std::vector<uint32_t>& shape :
       {std::vector<uint32_t>{0, 0xffffffff, 0xffffffff}, {0xffffffff, 0x7fffffff, 0}}) {
    folder.write("images-idx3-ubyte", idx_bytes(8, shape, ""));
    check_refused("", "images-idx3-ubyte: its header gives the impossible shape");
  }
}

BOOST_AUTO_TEST_CASE(a_class_has_a_short_name) {
  folder.write("x.npy", npy("|u1", "1, 1", "a"));
  folder.write("y.npy", npy("|S256", "1,", std::string(256, 'n')));
  BOOST_TEST(classes(*open()) == std::string(256, 'n') + " ");
  folder.write("y.npy", npy("|S257", "1,", std::string(257, 'n')));
  check_refused("", "is longer than the limit of 256 bytes");
}

BOOST_AUTO_TEST_CASE(cifar_has_at_most_256_names_and_all_are_read) {
  folder.write("data_batch_1.bin", std::string(3073, '\xff'));
  folder.write("batches.meta.txt", std::string(70000, '\n') + numbered("c", 256, '\n'));
  BOOST_TEST(classes(*open()) == "c255 ");
  folder.write("batches.meta.txt", numbered("c", 257, '\n'));
  check_refused("", "batches.meta.txt: line 257: a label is one byte");
}

BOOST_AUTO_TEST_CASE(folders_nest_32_deep) {
  std::string deep = "images/a/";
  for (int level = 0; level < 32; ++level) deep += "d/";
  const std::string image = test::Png{1, 1, "\1"}.bytes();
  folder.write("images/b/1.png", image);
  folder.write(deep + "1.png", image);
  BOOST_TEST(classes(*open("images")) == "a b ");
  folder.write(deep + "d/1.png", image);
  check_refused("images", "folders may nest at most 32 deep");

  fs::create_directory(at("loop"));
  fs::create_directory_symlink(".", at("loop/again"));
  check_refused("loop", "look for a link to a folder above it");
}

BOOST_AUTO_TEST_CASE(a_jpeg_has_at_most_100_scans) {
  predict_for({1, 1});
  folder.write("image", jpeg_in_scans(1));
  BOOST_TEST(values(*open("image")).at(0) == 50);
  folder.write("image", jpeg_in_scans(2));
  check_refused("image", "image: this JPEG image has more than the limit of 100 scans");
}

// Each of the next three once took minutes.

BOOST_AUTO_TEST_CASE(a_jpeg_may_have_any_number_of_markers) {
  predict_for({1, 1});
  std::string markers;
  for (int count = 0; count < 300'000; ++count) markers += "\xff\xe1\0\3x"s;
  folder.write("image", Jpeg{8, 8, std::string(64, 50)}.bytes().insert(2, markers));
  BOOST_TEST(values(*open("image")).at(0) == 50);
}

BOOST_AUTO_TEST_CASE(a_table_has_up_to_65536_columns) {
  const auto write = [&](int features) {
    const std::string row = numbered("", features, ',');
    folder.write("t.csv", numbered("gene", features, ',') + "label\n" + row + "a\n" + row + "b\n");
  };
  write(65535);
  BOOST_TEST(open("t.csv")->schema().feature_names.back() == "gene65534");
  write(65536);
  check_refused("t.csv", "at most 65536 columns");
}

BOOST_AUTO_TEST_CASE(a_cell_may_hold_any_number_of_accents) {
  std::string accents = "e";
  for (int count = 0; count < 100'000; ++count) accents += "\u0301\u0323";
  folder.write("t.csv", "x,notes,label\n1," + accents + ",a\n2,fine,b\n");
  BOOST_TEST(classes(*open("t.csv")) == "a b ");
}

BOOST_AUTO_TEST_SUITE_END()
