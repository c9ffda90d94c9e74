#include "images/image_file.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "images/decoder.hpp"
#include "input_file.hpp"

namespace ferrule::data {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG";
constexpr std::string_view kJpegSignature = "\xff\xd8\xff";
// The side bounds the memory that an image takes, and the area its time.
constexpr int64_t kMaxSide = 32768;
constexpr int64_t kMaxPixels = 250'000'000;

template <class Use>
auto with_decoder(const std::string& path, const std::string& scratch_folder, const Use& use) {
  const std::string head = InputFile(path).head(kPngSignature.size());
  try {
    if (head.empty()) refuse("the file is empty");
    if (!starts_like_image(head)) {
      refuse("it is not a PNG or JPEG image; convert it, or move it away");
    }
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fopen(path.c_str(), "rbe"), fclose);
    if (file == nullptr) throw InputError(last_error());
    const std::unique_ptr<Decoder> decoder =
        head == kPngSignature ? png_decoder(file.get()) : jpeg_decoder(file.get(), scratch_folder);
    const auto [height, width] = decoder->size();
    if (std::max(height, width) > kMaxSide || height * width > kMaxPixels) {
      refuse("it has {} x {} pixels, and the limits are {} on a side and {} in all", width, height,
             kMaxSide, kMaxPixels);
    }
    return use(*decoder);
  } catch (const InputError& error) {
    refuse("{}: {}", path, error.what());
  }
}

}  // namespace

bool starts_like_image(std::string_view head) {
  return head.starts_with(kPngSignature) || head.starts_with(kJpegSignature);
}

ImageSize image_size(const std::string& path) {
  return with_decoder(path, "", [](const Decoder& decoder) { return decoder.size(); });
}

Image read_image(const std::string& path, const PixelFormat& format,
                 const std::string& scratch_folder) {
  return with_decoder(path, scratch_folder, [&](Decoder& decoder) {
    const int bits = decoder.bits();
    return Image{decoder.decode(format), bits};
  });
}

}  // namespace ferrule::data
