#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <new>

#include "ferrule/error.hpp"
#include "images/decoder.hpp"
#include "images/exif.hpp"

namespace ferrule::data {
namespace {

struct Handles {
  png_structp png = nullptr;
  png_infop info = nullptr;

  ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }
};

// Some writers put the eXIf chunk after the pixels, where libpng would come to it too late.
int png_orientation(std::FILE* file) {
  constexpr long kSignatureBytes = 8;
  constexpr long kChecksumBytes = 4;
  constexpr long kMostExifBytes = 65536;
  std::array<uint8_t, 8> start{};
  std::vector<uint8_t> exif;
  for (long skip = kSignatureBytes; exif.empty() && std::fseek(file, skip, SEEK_CUR) == 0 &&
                                    std::fread(start.data(), start.size(), 1, file) == 1;) {
    const long length = png_get_uint_32(start.data());
    const std::string type(start.begin() + 4, start.end());
    if (type == "IEND" || type[0] == 0) break;
    skip = length + kChecksumBytes;
    if (type != "eXIf") continue;
    exif.resize(std::min(length, kMostExifBytes));
    for (uint8_t& byte : exif) byte = static_cast<uint8_t>(std::fgetc(file));
  }
  std::clearerr(file);
  if (std::fseek(file, 0, SEEK_SET) != 0) throw InputError("it cannot be read from its start");
  return exif_orientation(exif).value_or(tiff_orientation(exif));
}

class PngDecoder : public Decoder {
 public:
  explicit PngDecoder(std::FILE* file) : file_(file), orientation_(png_orientation(file)) {
    handles_.png = png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                                 [](png_structp, png_const_charp) {});
    handles_.info = info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_init_io(png_, file);
      // Skips text, colour profiles and all else that leaves the pixels as they are.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
  }

  ImageSize size() const override { return oriented(stored_size(), orientation_); }
  int bits() const override { return std::max<int>(png_get_bit_depth(png_, info_), 8); }

  std::vector<std::byte> decode(const PixelFormat& format) override {
    guarded([&] {
      png_set_expand(png_);
      if (format.bits == 8) png_set_scale_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
      png_read_update_info(png_, info_);
    });
    Resampler resampler(stored_size(), orientation_, bits(), format);
    if (png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE) {
      read_pass(resampler, 0, 1, 0, 1);
    } else {
      for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
        read_pass(resampler, PNG_PASS_START_ROW(pass), PNG_PASS_ROW_OFFSET(pass),
                  PNG_PASS_START_COL(pass), PNG_PASS_COL_OFFSET(pass));
      }
    }
    guarded([&] { png_read_end(png_, nullptr); });
    return resampler.finish();
  }

 private:
  ImageSize stored_size() const {
    return {png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
  }

  void read_pass(Resampler& resampler, int first_row, int row_step, int first_column,
                 int column_step) {
    const ImageSize stored = stored_size();
    if (first_column >= stored.width) return;
    std::vector<uint8_t> pixels(png_get_rowbytes(png_, info_));
    for (int64_t row = first_row; row < stored.height; row += row_step) {
      guarded([&] { png_read_row(png_, pixels.data(), nullptr); });
      resampler.add(row, pixels, first_column, column_step);
    }
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->cause_ = message;
    png_longjmp(png, 1);
  }

  // An exception cannot portably cross C code. `call` must own nothing with a destructor.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      throw InputError(std::feof(file_) != 0 ? "this PNG image is truncated"
                                             : "this PNG image is damaged (" + cause_ + ")");
    }
    call();
  }

  std::FILE* file_;
  int orientation_;
  Handles handles_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string cause_;
};

}  // namespace

std::unique_ptr<Decoder> png_decoder(std::FILE* file) { return std::make_unique<PngDecoder>(file); }

}  // namespace ferrule::data
