#include "image_bytes.hpp"
#include "reading.hpp"

using namespace ferrule;
using namespace std::string_literals;
using boost::test_tools::per_element;
using test::Jpeg;
using test::Numbers;
using test::Png;

namespace images_test {

const std::string kGrey = Png{2, 1, "\1\2"}.bytes();

std::string repeated(const std::string& text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::string pattern(int count) {
  std::string result;
  for (int index = 0; index < count; ++index) result += static_cast<char>(index * 7 % 251);
  return result;
}

struct Images : test::Reading {
  Numbers decode(const std::string& file, const Shape& shape) {
    predict_for(shape);
    folder.write("image", file);
    return values(*open("image"));
  }

  void check(const std::string& file, const Shape& shape, const Numbers& expected) {
    BOOST_TEST(decode(file, shape) == expected, per_element());
  }
};

}  // namespace images_test

BOOST_FIXTURE_TEST_SUITE(images_test, Images)

BOOST_AUTO_TEST_CASE(reads_class_folders_in_sorted_order) {
  folder.write("tea cup/b.PNG", kGrey);
  folder.write("tea cup/a.png", Png{2, 1, "\3\3\3\4\4\4", PNG_COLOR_TYPE_RGB}.bytes());
  folder.write("café/more/c.png", Png{1, 2, "\4\6"}.bytes());
  folder.write("café/a.png", kGrey);
  for (const char* litter : {"café/Thumbs.db", "café/._a.png", "__MACOSX/x", "README.txt"}) {
    folder.write(litter, "x");
  }
  const auto data = open();
  BOOST_TEST(to_string(all(*data).samples) == "u8[4, 1, 2]");
  BOOST_TEST(classes(*data) == "café café tea cup tea cup ");
  BOOST_TEST(values(*data) == (Numbers{1, 2, 5, 5, 3, 4, 1, 2}), per_element());
  BOOST_TEST(data->describe(2) == at("tea cup/a.png"));
  BOOST_TEST(!data::has_test_split(at("")));
  folder.write("tea cup/c.png", Png{1, 1, "\1\2\3", PNG_COLOR_TYPE_RGB}.bytes());
  BOOST_TEST(to_string(all(*open()).samples) == "u8[5, 3, 1, 2]");
}

BOOST_AUTO_TEST_CASE(class_names_are_composed_utf8) {
  folder.write("cafe\u0301/1.png", kGrey);
  BOOST_TEST(classes(*open()) == "caf\u00e9 ");
  folder.write("th\xe9/1.png", kGrey);
  check_refused("", "name is not UTF-8");
}

BOOST_AUTO_TEST_CASE(two_folders_cannot_name_one_class) {
  folder.write("caf\u00e9/1.png", kGrey);
  folder.write("cafe\u0301/1.png", kGrey);
  check_refused("", "another folder has this name");
}

BOOST_AUTO_TEST_CASE(tells_splits_from_classes) {
  for (const char* name : {"split/train/a/1.png", "split/train/b/1.png", "split/val/b/1.png",
                           "vehicles/train/1.png", "vehicles/bus/1.png"}) {
    folder.write(name, kGrey);
  }
  BOOST_TEST(classes(*open("vehicles")) == "bus train ");
  BOOST_TEST(classes(*open("split")) == "a b ");
  BOOST_TEST(data::has_test_split(at("split")));
  options.split = data::Split::test;
  BOOST_TEST(classes(*open("split")) == "b ");
}

BOOST_AUTO_TEST_CASE(a_class_may_have_the_name_of_a_split) {
  for (const char* name :
       {"deep/train/day/1.png", "deep/bus/day/1.png", "kinds/freight_train/1.png",
        "kinds/toy train/1.png", "trial/control/1.png", "trial/test/monday/1.png",
        "people/val/1.png", "people/test/1.png", "people/ann/1.png", "split/train/bus/1.png",
        "split/train/train/day/1.png", "split/test/train/1.png", "split/new/1.png"}) {
    folder.write(name, kGrey);
  }
  BOOST_TEST(classes(*open("deep")) == "bus train ");
  BOOST_TEST(classes(*open("kinds")) == "freight_train toy train ");
  BOOST_TEST(classes(*open("trial")) == "control test ");
  BOOST_TEST(classes(*open("people")) == "ann test val ");
  for (const char* name : {"deep", "kinds", "trial", "people"})
    BOOST_TEST(!data::has_test_split(at(name)));
  BOOST_TEST(classes(*open("split")) == "bus train ");
  options.split = data::Split::test;
  BOOST_TEST(classes(*open("split")) == "train ");
}

BOOST_AUTO_TEST_CASE(sorts_more_names_than_it_holds) {
  for (int index = 10000; index < 14200; ++index)
    folder.write(std::to_string(index) + ".png", kGrey);
  predict_for({1, 2});
  const auto data = open();
  BOOST_REQUIRE(data->size() == 4200);
  for (int index = 0; index < 4200; ++index) {
    BOOST_REQUIRE(data->describe(index) == at(std::to_string(10000 + index) + ".png"));
  }
}

BOOST_AUTO_TEST_CASE(decodes_every_kind_of_png) {
  check(Png{2, 1, "\0\1"s, PNG_COLOR_TYPE_GRAY, 1}.bytes(), {1, 2}, {0, 255});
  check(Png{2, 1, "\x10\x10\xff\xff", PNG_COLOR_TYPE_GRAY, 16}.bytes(), {1, 2}, {16, 255});
  check(Png{2, 1, "\1\0"s, PNG_COLOR_TYPE_PALETTE, 4, false, {{1, 2, 3}, {4, 5, 6}}}.bytes(),
        {3, 1, 2}, {4, 1, 5, 2, 6, 3});
  check(Png{3, 1, "\7\xff\7\0\0\x33"s, PNG_COLOR_TYPE_GA}.bytes(), {1, 3}, {7, 255, 204});
  check(Png{3, 1, "\xff\xff\7\0\xff\x33"s, PNG_COLOR_TYPE_GA}.bytes(), {1, 3}, {255, 0, 51});
  check(Png{1, 1, "\1\2\3\4", PNG_COLOR_TYPE_RGBA}.bytes(), {4, 1, 1}, {1, 2, 3, 4});
  check(Png{1, 1, "\x64\0\0"s, PNG_COLOR_TYPE_RGB}.bytes(), {1, 1}, {30});
  for (const int side : {1, 3, 11}) {
    const std::string pixels = pattern(side * side);
    const std::vector<uint8_t> expected(pixels.begin(), pixels.end());
    check(Png{side, side, pixels, PNG_COLOR_TYPE_GRAY, 8, true}.bytes(), {side, side},
          Numbers(expected.begin(), expected.end()));
  }
}

BOOST_AUTO_TEST_CASE(resizes_by_area) {
  check(Png{3, 2, {0, 30, 90, 60, 90, 120}}.bytes(), {1, 2}, {40, 90});
  check(Png{2, 1, {10, 30}}.bytes(), {1, 3}, {10, 20, 30});
}

BOOST_AUTO_TEST_CASE(shrinks_large_photos) {
  folder.write("a/1.jpg", Jpeg{1200, 900, std::string(1200 * 900, 50)}.bytes());
  BOOST_TEST(to_string(open()->sample_shape()) == "[96, 128]");
  BOOST_TEST(values(*open()) == Numbers(96 * 128, 50), per_element());
}

BOOST_AUTO_TEST_CASE(decodes_every_kind_of_jpeg) {
  check(Jpeg{8, 8, repeated("\xfe\0\0"s, 64), JCS_RGB}.bytes(), {3, 1, 1}, {254, 0, 0});
  check(Jpeg{8, 8, repeated("\xff\x64\0\x33"s, 64), JCS_CMYK}.bytes(), {3, 1, 1}, {51, 20, 0});
  for (const unsigned side : {20, 301}) {
    Jpeg image{side, side, pattern(3 * side * side), JCS_RGB};
    const Numbers baseline = decode(image.bytes(), {3, side, side});
    image.progressive = true;
    BOOST_TEST((decode(image.bytes(), {3, side, side}) == baseline));
  }
}

BOOST_AUTO_TEST_CASE(turns_a_photo_upright) {
  const std::string blocks = repeated(std::string(8, 10) + std::string(8, 20), 8) +
                             repeated(std::string(8, 30) + std::string(8, 40), 8);
  const std::vector<Numbers> upright{{10, 20, 30, 40}, {20, 10, 40, 30}, {40, 30, 20, 10},
                                     {30, 40, 10, 20}, {10, 30, 20, 40}, {30, 10, 40, 20},
                                     {40, 20, 30, 10}, {20, 40, 10, 30}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    for (const std::string& tiff :
         {"MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + orientation + "\0\0"s,
          "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + orientation + "\0\0\0"s}) {
      check(Jpeg{16, 16, blocks, JCS_GRAYSCALE, false, "Exif\0\0"s + tiff}.bytes(), {2, 2},
            upright[orientation - 1]);
      for (const bool last : {false, true}) {
        const Png png{
            .width = 16, .height = 16, .pixels = blocks, .exif = tiff, .has_exif_last = last};
        check(png.bytes(), {2, 2}, upright[orientation - 1]);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_turned_png_gives_its_upright_size) {
  const std::string turned = "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
  folder.write("a/1.png",
               Png{.width = 3, .height = 2, .pixels = "\1\2\3\4\5\6", .exif = turned}.bytes());
  BOOST_TEST(to_string(open()->sample_shape()) == "[3, 2]");
  BOOST_TEST(values(*open()) == (Numbers{4, 1, 5, 2, 6, 3}), per_element());
}

BOOST_AUTO_TEST_CASE(sixteen_bits_keep_their_depth) {
  folder.write("a/1.png", kGrey);
  folder.write("b/1.png", Png{2, 1, "\x73\x3c\x73\x3d", PNG_COLOR_TYPE_GRAY, 16}.bytes());
  const Numbers expected{1, 2, 29500.F / 257, 29501.F / 257};
  const auto data = open();
  BOOST_TEST(values(*data) == expected, per_element());
  options.schema = data->schema();
  BOOST_TEST(values(*open()) == expected, per_element());

  options.schema.reset();
  folder.write("b/2.png", Png{1, 1, "\0\1\0\2\xff\xff"s, PNG_COLOR_TYPE_RGB, 16}.bytes());
  const Numbers colours = values(*open());
  BOOST_TEST(Numbers(colours.end() - 6, colours.end()) ==
                 (Numbers{1.F / 257, 1.F / 257, 2.F / 257, 2.F / 257, 255, 255}),
             per_element());
}

BOOST_AUTO_TEST_CASE(a_thumbnail_does_not_set_the_size) {
  folder.write("a/0.png", kGrey);
  for (const char* name : {"a/1.png", "b/1.png"})
    folder.write(name, Png{6, 4, pattern(24)}.bytes());
  BOOST_TEST(to_string(open()->sample_shape()) == "[4, 6]");
}

BOOST_AUTO_TEST_CASE(refuses_an_image_that_is_cut_anywhere) {
  for (const std::string& whole : {kGrey, Jpeg{8, 8, pattern(64)}.bytes()}) {
    for (size_t length = 0; length < whole.size(); ++length) {
      folder.write("a/cut.png", whole.substr(0, length));
      check_refused("", at("a/cut.png") + ": ");
    }
    check_refused("", "image is truncated");
  }
}

BOOST_AUTO_TEST_CASE(names_what_does_not_belong) {
  folder.write("a/1.png", kGrey);
  folder.write("b/.keep", "");
  check_refused("", "b: this folder has no images");
  check_refused("a", "1.png: it has no label");
  folder.write("b/notes.txt", "hello");
  std::filesystem::create_symlink("absent", folder.path() / "c");
  check_refused("", "c: No such file");
  std::filesystem::remove(folder.path() / "c");
  check_refused("", "notes.txt: it is not a PNG or JPEG image");
  folder.write("b/notes.txt", kGrey);
  folder.write("a/2.png", Png{40000, 1, std::string(40000, 0)}.bytes());
  check_refused("", "2.png: it has 40000 x 1 pixels");
  std::string damaged = kGrey;
  damaged[damaged.find("IDAT") + 7] ^= 1;
  folder.write("a/2.png", damaged);
  check_refused("", "2.png: this PNG image is damaged");
  predict_for({5});
  check_refused("a/1.png", "images do not fit the network");
}

BOOST_AUTO_TEST_SUITE_END()
