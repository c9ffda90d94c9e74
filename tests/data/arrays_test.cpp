#include <cmath>

#include "gzip_bytes.hpp"
#include "idx_bytes.hpp"
#include "npy_bytes.hpp"
#include "reading.hpp"

using namespace ferrule;
using namespace std::string_literals;
using boost::test_tools::per_element;
using data::Split;
using test::bytes_of;
using test::Names;
using test::npy;
using test::Numbers;

namespace arrays_test {

// Each plane has one value.
std::string cifar_record(const std::string& labels, char red) {
  return labels + std::string(1024, red) + std::string(1024, 'g') + std::string(1024, 'b');
}

const std::string kSamples = npy("|u1", "2, 2", "\1\2\3\4");
const std::string kLabels = npy("|u1", "2,", "\7\3");

}  // namespace arrays_test

BOOST_FIXTURE_TEST_SUITE(arrays_test, test::Reading)

BOOST_AUTO_TEST_CASE(finds_labels_under_usual_names) {
  for (const auto& [samples, labels] :
       {std::pair("x_train.npy", "y_train.npy"), std::pair("train_X.npy", "train_Y.NPY"),
        std::pair("X.npy", "y.npy"), std::pair("images.npy", "labels.npy"),
        std::pair("Xtrain.npy", "ytrain.npy"), std::pair("run2-data.npy", "run2-labels.npy")}) {
    const std::string name = samples + " folder"s;
    folder.write(name + "/" + samples, kSamples);
    folder.write(name + "/" + labels, kLabels);
    folder.write(name + "/mean.npy", kLabels);
    BOOST_TEST(classes(*open(name)) == "7 3 ");
    BOOST_TEST(open(name + "/" + samples)->schema().class_names == (Names{"3", "7"}),
               per_element());
    BOOST_TEST(!data::has_test_split(at(name)));
  }
  folder.write("readings.npy", kSamples);
  check_refused("readings.npy", "cannot tell where its labels are");
  options.labels_file = folder.write("truth.npy", kLabels);
  BOOST_TEST(classes(*open("readings.npy")) == "7 3 ");
}

BOOST_AUTO_TEST_CASE(chooses_a_split) {
  folder.write("x_train.npy", kSamples);
  folder.write("y_train.npy", kLabels);
  options.split = Split::test;
  check_refused("", "no test set");
  folder.write("x_test.npy", kSamples);
  BOOST_TEST(data::has_test_split(at("")));
  check_refused("", "x_test.npy: cannot tell where its labels are");
  folder.write("y_test.npy", npy("|u1", "2,", "\3\3"));
  BOOST_TEST(classes(*open()) == "3 3 ");
  std::filesystem::remove(at("x_test.npy"));
  options.split = Split::train;
  check_refused("", "y_test.npy: the samples for these labels are missing");
}

BOOST_AUTO_TEST_CASE(converts_dtypes_and_orders) {
  folder.write("y.npy", kLabels);
  const auto check = [&](const std::string& file, const std::string& type,
                         const Numbers& expected) {
    folder.write("x.npy", file);
    BOOST_TEST(to_string(all(*open()).samples) == type);
    BOOST_TEST(values(*open()) == expected, per_element());
  };
  check(kSamples, "u8[2, 2]", {1, 2, 3, 4});
  check(npy("<f8", "2, 1", bytes_of<double>({1.5, -2})), "f32[2, 1]", {1.5, -2});
  check(npy("<i8", "2, 1", bytes_of<int64_t>({int64_t{1} << 40, -2})), "f32[2, 1]", {0x1p40, -2});
  check(npy(">i2", "2, 1", "\x01\x02\xff\xfe"), "i32[2, 1]", {258, -2});
  check(npy("<f2", "2, 1", bytes_of<uint16_t>({0xbe00, 1})), "f32[2, 1]", {-1.5, 0x1p-24});
  check(npy("|u1", "2, 2, 2", "\1\2\3\4\5\6\7\10", "True"), "u8[2, 2, 2]",
        {1, 5, 3, 7, 2, 6, 4, 8});
  check(npy("|u1", "2, 1, 2, 1", "\1\2\3\4"), "u8[2, 1, 2]", {1, 2, 3, 4});
  check(npy("<i2", "2, 2, 1, 3", bytes_of<int16_t>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})),
        "i32[2, 3, 2, 1]", {1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12});
}

BOOST_AUTO_TEST_CASE(reads_labels_in_every_form) {
  folder.write("x.npy", kSamples);
  const auto read = [&](const std::string& file) {
    folder.write("y.npy", file);
    return classes(*open());
  };
  BOOST_TEST(read(npy("<i8", "2, 1", bytes_of<int64_t>({1, -1}))) == "1 -1 ");
  BOOST_TEST(read(npy("<f4", "2,", bytes_of<float>({20, 10}))) == "20 10 ");
  BOOST_TEST(read(npy("<f8", "2, 3", bytes_of<double>({0, 0, 1, 1, 0, 0}))) == "2 0 ");
  BOOST_TEST(read(npy("<U2", "2,", bytes_of<char32_t>({U'é', U'猫', U'a', 0}))) == "é猫 a ");
  BOOST_TEST(read(npy("|S2", "2,", "upx\0"s)) == "up x ");
  BOOST_TEST(read(npy("<U2", "2,", bytes_of<char32_t>({U'e', 0x301, U'é', 0}))) == "é é ");
  BOOST_TEST(open()->class_count() == 1);
}

BOOST_AUTO_TEST_CASE(refuses_bad_arrays) {
  const auto check = [&](const char* name, const std::string& file, const std::string& cause) {
    folder.write("x.npy", kSamples);
    folder.write("y.npy", kLabels);
    folder.write(name, file);
    check_refused("", name + cause);
  };
  check("x.npy", npy("<f4", "2, 2", bytes_of<float>({0, 0, NAN, 0})),
        ": in sample 1, element 0 is nan");
  check("x.npy", npy("<f8", "99999999999, 9", "abc"), ": f64[99999999999, 9] needs more");
  check("x.npy", npy("<c8", "2, 1", std::string(16, 0)), ": it holds c64");
  check("x.npy", npy("|u1", "1, 2", "ab"), " has 1 samples, but");
  check("y.npy", npy("<f4", "2,", bytes_of<float>({0, 0.5})), ": label 1 is 0.5");
  check("y.npy", npy("<f4", "2,", bytes_of<float>({NAN, 0})), ": label 0 is nan");
  check("y.npy", npy("|u1", "2, 2", "\1\0\1\1"s), ": labels have one dimension or are one-hot");
  check("y.npy", npy("|O", "2,", "abc"), ": it holds pickled objects");
  // Its low bits are those of U+1F600.
  check("y.npy", npy("<U1", "2,", bytes_of<char32_t>({U'a', 0x401F600})),
        ": a class's name is not UTF-8");
  folder.write("both.npz", "PK\3\4");
  check_refused("both.npz", "unzip it");
}

BOOST_AUTO_TEST_CASE(reads_samples_for_prediction) {
  predict_for({2, 3});
  for (const std::string shape : {"6,", "2, 3", "1, 6", "1, 2, 3", "2, 3, 1"}) {
    folder.write("one.npy", npy("|u1", shape, "abcdef"));
    BOOST_TEST(to_string(all(*open("one.npy")).samples) == "u8[1, 2, 3]");
  }
  folder.write("many", test::idx_bytes(8, {2, 6}, "abcdefghijkl"));
  BOOST_TEST(to_string(all(*open("many")).samples) == "u8[2, 2, 3]");
  BOOST_TEST(open("many")->describe(1) == at("many") + "[1]");
  BOOST_TEST(classes(*open("many")) == "a a ");
}

BOOST_AUTO_TEST_CASE(reads_cifar_10_below_a_parent_folder) {
  folder.write("cifar/data_batch_1.bin", cifar_record("\2", 'p') + cifar_record("\0"s, 'q'));
  folder.write("cifar/data_batch_2.bin", cifar_record("\1", 'r'));
  folder.write("cifar/test_batch.bin", cifar_record("\1", 's'));
  folder.write("cifar/batches.meta.txt", "airplane\r\nautomobile\r\nbird\r\n\r\n");
  BOOST_TEST(data::has_test_split(at("")));
  BOOST_TEST(classes(*open()) == "bird airplane automobile ");
  BOOST_TEST(to_string(all(*open()).samples) == "u8[3, 3, 32, 32]");
  const Numbers pixels = values(*open());
  BOOST_TEST((Numbers{pixels[0], pixels[3072], pixels[6144], pixels[7168], pixels.back()}) ==
                 (Numbers{'p', 'q', 'r', 'g', 'b'}),
             per_element());
  options.split = Split::test;
  BOOST_TEST(values(*open()).front() == 's');
  options.split = Split::train;
  folder.write("cifar/data_batch_2.bin", cifar_record("\3", 'r'));
  check_refused("", "data_batch_2.bin: label 0 is 3");
  folder.write("cifar/data_batch_2.bin", cifar_record("", 'r'));
  check_refused("", "data_batch_2.bin: it is truncated");
}

BOOST_AUTO_TEST_CASE(reads_the_fine_labels_of_cifar_100) {
  folder.write("train.bin", cifar_record("\0\1"s, 'p') + cifar_record("\1\0"s, 'q'));
  folder.write("fine_label_names.txt", "apple\nbaby\n");
  BOOST_TEST(classes(*open()) == "baby apple ");
  BOOST_TEST(values(*open())[3072] == 'q');
}

BOOST_AUTO_TEST_CASE(reads_class_names_as_editors_save_them) {
  folder.write("data_batch_1.bin", cifar_record("\1", 'p') + cifar_record("\0"s, 'q'));
  for (const std::string& names : {"\xEF\xBB\xBFx\r\ny\r\n"s, "x\ry"s}) {
    folder.write("batches.meta.txt", names);
    BOOST_TEST(classes(*open()) == "y x ");
  }
  folder.write("batches.meta.txt", "x\ncaf\xE9\n");
  check_refused("", "batches.meta.txt: line 2: it is not UTF-8");
  folder.write("batches.meta.txt", "x\n\nx\n");
  check_refused("", "batches.meta.txt: line 3: it names the class \"x\" twice");
}

BOOST_AUTO_TEST_CASE(numbers_match_a_schema_with_names) {
  folder.write("batch.bin", cifar_record("\2", 'p'));
  BOOST_TEST(classes(*open("batch.bin")) == "2 ");
  options.schema = {.sample_shape = {3, 32, 32}, .class_names = {"airplane", "automobile", "bird"}};
  BOOST_TEST(classes(*open("batch.bin")) == "bird ");
  options.schema->class_names = {"2", "5", "7"};
  BOOST_TEST(classes(*open("batch.bin")) == "2 ");
  options.schema->class_names = {"5", "6", "7"};
  BOOST_TEST(open("batch.bin")->schema().class_names == Names{"2"}, per_element());
}

BOOST_AUTO_TEST_CASE(refuses_pickles_and_unclear_folders) {
  check_refused("", "holds no data");
  folder.write("python/data_batch_1", "\x80\x02}q");
  check_refused("python", "data_batch_1: it is a Python pickle");
  check_refused("python/data_batch_1", "download the binary version");
  folder.write("emnist/emnist-digits-train-images-idx3-ubyte", "");
  folder.write("emnist/emnist-letters-train-images-idx3-ubyte", "");
  check_refused("emnist", "holds both emnist-digits");
}

BOOST_AUTO_TEST_CASE(sends_tables_to_their_reader) {
  folder.write("one/walk.csv", "x,label\n1,a\n2,b\n");
  BOOST_TEST(open("one")->size() == 2);
  BOOST_TEST(!data::has_test_split(at("one")));
  folder.write("two/Train.csv", "x,label\n1,a\n2,b\n");
  folder.write("two/test.tsv", "x\tlabel\n1\ta\n2\tb\n3\tb\n");
  BOOST_TEST(data::has_test_split(at("two")));
  options.split = Split::test;
  BOOST_TEST(open("two")->size() == 3);
}

BOOST_AUTO_TEST_CASE(a_gzipped_table_is_told_from_idx_by_its_name) {
  const std::string table = "x,label\n1,a\n2,b\n";
  folder.write("Walk.CSV.gz", test::gzipped(table));
  BOOST_TEST(classes(*open("Walk.CSV.gz")) == "a b ");
  BOOST_TEST(open()->name() == at("Walk.CSV.gz"));
  folder.write("Walk.CSV", table);
  BOOST_TEST(open()->name() == at("Walk.CSV"));
  folder.write("walk.gz", test::gzipped(table));
  check_refused("walk.gz", "name a table NAME.csv.gz");
}

BOOST_AUTO_TEST_CASE(a_column_must_be_asked_for_in_utf8) {
  folder.write("walk.csv", "x,label\n1,a\n2,b\n");
  options.label_column = "caf\xE9";
  check_refused("", "walk.csv: the name given for a column is not UTF-8");
}

BOOST_AUTO_TEST_SUITE_END()
