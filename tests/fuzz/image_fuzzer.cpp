// A PNG or JPEG image for prediction. Libraries decode the pixels; reading the EXIF orientation,
// spilling a progressive image and resampling are ours.
#include "data/image_bytes.hpp"
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const std::string pixels = "abcdefghijkl";
  return {test::Png{4, 3, pixels}.bytes(),
          test::Png{2, 2, pixels, PNG_COLOR_TYPE_RGB, 8, true}.bytes(),
          test::Jpeg{2, 2, pixels, JCS_RGB, true}.bytes(),
          test::Jpeg{4, 3, pixels, JCS_GRAYSCALE, false,
                     "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s}
              .bytes(),
          test::Jpeg{3, 1, pixels, JCS_CMYK, false,
                     "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\3\0\0\0"s}
              .bytes()};
}

void test_input(std::string_view bytes) {
  constexpr uint8_t kPrediction = 3;
  const auto data = data::open_dataset(scratch_file("input.jpg", bytes),
                                       purpose(kPrediction, {.sample_shape = {3, 2, 3}}));
  checked_contents(*data);
}

}  // namespace ferrule::fuzz
