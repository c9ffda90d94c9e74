#include <boost/test/unit_test.hpp>
#include <numeric>
#include <set>

#include "ferrule/data.hpp"
#include "gzip_bytes.hpp"
#include "idx_bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;
using namespace std::string_literals;
using boost::test_tools::per_element;
using data::Split;
using test::gzipped;
using test::idx_bytes;
using Indices = std::vector<int64_t>;

namespace dataset_test {

const std::string kImages = idx_bytes(8, {3, 1, 2}, "\x01\x02\x03\x04\xfe\xff");
const std::string kLabels = idx_bytes(8, {3}, "\x02\x00\x04"s);

struct Folder {
  test::TempDir folder;
  Context context = Context::open({.chain = {"reference"}});
  std::string images = folder.write("train-images-idx3-ubyte", kImages);
  std::string labels = folder.write("train-labels-idx1-ubyte", kLabels);

  std::unique_ptr<data::Dataset> read() const { return data::open_dataset(folder.path()); }

  void check_contents(const data::Dataset& data) const {
    BOOST_TEST(data.size() == 3);
    BOOST_TEST(data.class_count() == 5);
    BOOST_TEST(to_string(data.sample_shape()) == "[1, 2]");
    const data::Batch batch = data.read(context, Indices{2, 0});
    BOOST_TEST(to_string(batch.samples) == "u8[2, 1, 2]");
    BOOST_TEST(batch.samples.to_vector<uint8_t>() == (std::vector<uint8_t>{254, 255, 1, 2}),
               per_element());
    BOOST_TEST(batch.labels.to_vector<int32_t>() == (std::vector{4, 2}), per_element());
  }

  void check_refused(const std::string& path, const std::string& bytes,
                     const std::string& cause) const {
    folder.write(path, bytes);
    BOOST_CHECK_THROW(read(), InputError);
    CHECK_ERROR(InputError, read(), path);
    CHECK_ERROR(InputError, read(), cause);
  }

  std::vector<float> decode(char type, const std::string& two_values) const {
    folder.write(images, idx_bytes(type, {1, 2}, two_values));
    folder.write(labels, idx_bytes(8, {1}, "\x01"));
    return read()->read(context, Indices{0}).samples.cast(DType::f32).to_vector();
  }
};

}  // namespace dataset_test

BOOST_FIXTURE_TEST_SUITE(dataset_test, Folder)

BOOST_AUTO_TEST_CASE(reads_a_folder_or_an_images_file) {
  check_contents(*read());
  check_contents(*data::open_dataset(images, {.split = Split::test}));
}

BOOST_AUTO_TEST_CASE(reads_both_spellings_plain_and_gzipped) {
  for (const std::string separator : {"-", "."}) {
    for (const std::string suffix : {"", ".gz"}) {
      const test::TempDir other;
      other.write("t10k-images" + separator + "idx3-ubyte" + suffix,
                  suffix.empty() ? kImages : gzipped(kImages));
      other.write("t10k-labels" + separator + "idx1-ubyte" + suffix,
                  suffix.empty() ? kLabels : gzipped(kLabels));
      check_contents(*data::open_dataset(other.path(), {.split = Split::test}));
    }
  }
}

BOOST_AUTO_TEST_CASE(reads_every_element_type_as_big_endian) {
  BOOST_TEST(decode(0x08, "\x7f\xfe") == (std::vector{127.f, 254.f}), per_element());
  BOOST_TEST(decode(0x09, "\x7f\xfe") == (std::vector{127.f, -2.f}), per_element());
  BOOST_TEST(decode(0x0b, "\x01\x02\xff\xfe") == (std::vector{258.f, -2.f}), per_element());
  BOOST_TEST(decode(0x0c, "\0\x01\0\x02\xff\xff\xff\xfd"s) == (std::vector{65538.f, -3.f}),
             per_element());
  BOOST_TEST(decode(0x0d, "\x3f\xc0\0\0\xc1\x20\0\0"s) == (std::vector{1.5f, -10.f}),
             per_element());
  BOOST_TEST(
      decode(0x0e, "\x3f\xf8\0\0\0\0\0\0\xc0\x24\0\0\0\0\0\0"s) == (std::vector{1.5f, -10.f}),
      per_element());
}

BOOST_AUTO_TEST_CASE(reads_a_file_of_several_megabytes) {
  constexpr uint32_t kSampleBytes = 1 << 20;
  std::string data;
  for (const char value : {'a', 'b', 'c'}) data.append(kSampleBytes, value);
  folder.write(images, gzipped(idx_bytes(8, {3, kSampleBytes}, data)));
  const auto values = read()->read(context, Indices{2, 1}).samples.to_vector<uint8_t>();
  BOOST_TEST(values.front() == 'c');
  BOOST_TEST(values[kSampleBytes - 1] == 'c');
  BOOST_TEST(values.back() == 'b');
}

BOOST_AUTO_TEST_CASE(names_a_missing_file) {
  CHECK_ERROR(InputError, data::open_dataset(folder.path() / "absent"), "absent: No such file");
  CHECK_ERROR(InputError, data::open_dataset(folder.path(), {.split = Split::test}), "no test set");
  CHECK_ERROR(InputError, data::open_dataset(labels), "cannot tell where its labels are");
  std::filesystem::remove(labels);
  BOOST_CHECK_THROW(read(), InputError);
  CHECK_ERROR(InputError, read(), images + ": cannot tell where its labels are");
}

BOOST_AUTO_TEST_CASE(refuses_a_file_that_is_cut_anywhere) {
  for (const std::string& whole : {kImages, gzipped(kImages)}) {
    for (size_t length = 0; length < whole.size(); ++length) {
      BOOST_TEST_CONTEXT(length << " of " << whole.size() << " bytes") {
        check_refused(images, whole.substr(0, length), "truncated");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(refuses_a_wrong_checksum) {
  std::string bytes = gzipped(kImages);
  bytes[bytes.size() - 8] ^= 1;
  check_refused(images, bytes, "gzip data is corrupt (incorrect data check)");
}

BOOST_AUTO_TEST_CASE(refuses_a_bad_header) {
  check_refused(images, "<html>Not found</html>", "not an IDX file");
  check_refused(images, idx_bytes(0x0a, {3, 2}, "abcdef"), "magic number is 0x00000a02");
  check_refused(images, idx_bytes(8, {}, "a"), "0 dimensions");
  check_refused(images, idx_bytes(8, std::vector<uint32_t>(9, 1), "a"), "9 dimensions");
  check_refused(images, kLabels, "two dimensions or more");
  check_refused(images, idx_bytes(8, {3, 0}, ""), "holds no data");
  check_refused(images, kImages + "x", "more data follows");
}

BOOST_AUTO_TEST_CASE(allocates_nothing_on_the_word_of_a_header) {
  check_refused(images, idx_bytes(8, {0xffffffff, 0xffffff}, "abc"), "but 3 follow");
  check_refused(images, idx_bytes(8, {0xffffffff, 0xffffffff, 2}, "abc"), "impossible shape");
  folder.write(images, kImages);
  check_refused(labels, idx_bytes(0x0c, {1}, "\x7f\xff\xff\xff"), "label 0 is 2147483647");
}

BOOST_AUTO_TEST_CASE(refuses_bad_values_and_counts) {
  check_refused(images, idx_bytes(0x0d, {1, 1}, "\x7f\xc0\0\0"s), "element 0 is nan");
  check_refused(images, idx_bytes(0x0e, {1, 1}, "\x7f\xe0\0\0\0\0\0\0"s), "not a finite f32");
  check_refused(images, idx_bytes(8, {2, 1}, "ab"), "has 2 samples, but " + labels + " has 3");
  check_refused(labels, idx_bytes(9, {2}, "\x01\xff"), "label 1 is -1");
  check_refused(labels, idx_bytes(0x0d, {1}, "\x3f\xc0\0\0"s), "label 0 is 1.5");
  check_refused(labels, kImages, "labels have one dimension");
}

BOOST_AUTO_TEST_CASE(first_samples_keep_the_classes) {
  const auto data = data::first_samples(read(), 2);
  BOOST_TEST(data->size() == 2);
  BOOST_TEST(data->class_count() == 5);
  CHECK_ERROR(InputError, data->read(context, Indices{2}), "no sample 2");
  CHECK_ERROR(InputError, read()->read(context, Indices{-1}), "no sample -1");
  check_contents(*data::first_samples(read(), 99));
}

BOOST_AUTO_TEST_CASE(holds_out_a_seeded_share) {
  const auto parts = [&](int count, double share, uint64_t seed) {
    std::vector<int32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return data::hold_out(
        data::dataset_in_memory("mine", {1}, DType::u8, std::vector<std::byte>(count), numbers),
        share, seed);
  };
  const auto numbers = [&](const data::Dataset& data) {
    Indices indices(data.size());
    std::iota(indices.begin(), indices.end(), 0);
    return data.read(context, indices).labels.to_vector<int32_t>();
  };
  const auto [training, held] = parts(100, 0.2, 1);
  BOOST_TEST(training->size() == 80);
  BOOST_TEST(held->size() == 20);
  std::set<int32_t> seen;
  for (const int32_t number : numbers(*training)) seen.insert(number);
  for (const int32_t number : numbers(*held)) seen.insert(number);
  BOOST_TEST(seen.size() == 100);
  BOOST_TEST(held->describe(3) == "mine[" + std::to_string(numbers(*held)[3]) + "]");
  BOOST_TEST((numbers(*held) == numbers(*parts(100, 0.2, 1).test)));
  BOOST_TEST((numbers(*held) != numbers(*parts(100, 0.2, 2).test)));
  BOOST_TEST(parts(2, 0.01, 1).test->size() == 1);
  BOOST_TEST(parts(2, 0.99, 1).training->size() == 1);
  CHECK_ERROR(InputError, parts(1, 0.2, 1), "needs 2 samples");
  CHECK_ERROR(InputError, parts(9, 1, 1), "between 0 and 1");
}

BOOST_AUTO_TEST_CASE(data_in_memory_is_checked) {
  const std::vector<std::byte> bytes(4);
  CHECK_ERROR(InputError, data::dataset_in_memory("mine", {2}, DType::f32, bytes, {0}), "8 bytes");
  CHECK_ERROR(InputError, data::dataset_in_memory("mine", {4}, DType::u8, bytes, {-1}), "label -1");
}

BOOST_AUTO_TEST_SUITE_END()
