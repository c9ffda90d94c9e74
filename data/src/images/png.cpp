#include <png.h>

#include <csetjmp>
#include <new>

#include "ferrule/error.hpp"
#include "images/decoder.hpp"

namespace ferrule::data {
namespace {

struct Handles {
  png_structp png = nullptr;
  png_infop info = nullptr;

  ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }
};

class PngDecoder : public Decoder {
 public:
  explicit PngDecoder(std::FILE* file) : file_(file) {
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

  ImageSize size() const override {
    return {png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
  }

  std::vector<std::byte> decode(ImageSize wanted, int channels) override {
    guarded([&] {
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xff, PNG_FILLER_AFTER);
      png_read_update_info(png_, info_);
    });
    Resampler resampler(size(), 1, wanted, channels);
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
  void read_pass(Resampler& resampler, int first_row, int row_step, int first_column,
                 int column_step) {
    const ImageSize stored = size();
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
  Handles handles_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string cause_;
};

}  // namespace

std::unique_ptr<Decoder> png_decoder(std::FILE* file) { return std::make_unique<PngDecoder>(file); }

}  // namespace ferrule::data
