#include "images/decoder.hpp"

// These need <cstdio> first, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <exception>
#include <list>
#include <optional>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "images/exif.hpp"

namespace ferrule::data {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
// Each scan takes a pass over the whole image, however few bytes it has.
constexpr int kMaxScans = 100;

// At the end of the file, libjpeg's source reports an error.
uint8_t next_byte(j_decompress_ptr jpeg) {
  if (jpeg->src->bytes_in_buffer == 0) jpeg->src->fill_input_buffer(jpeg);
  --jpeg->src->bytes_in_buffer;
  return *jpeg->src->next_input_byte++;
}

// A progressive image is refined as a whole, so libjpeg keeps all of its coefficients. This holds
// those of one component in a scratch file, with only the rows in use in memory.
class SpilledCoefficients {
 public:
  SpilledCoefficients(const std::string& folder, size_t blocks_per_row, size_t rows)
      : file_(folder), row_length_(blocks_per_row * DCTSIZE2) {
    // The hole before this byte reads as zeros.
    file_.write(rows * row_length_ * sizeof(JCOEF), std::array<std::byte, 1>{});
  }

  JBLOCKARRAY access(size_t first_row, size_t count, bool writable) {
    if (changed_) file_.write(offset_, std::as_bytes(std::span(window_)));
    changed_ = writable;
    offset_ = first_row * row_length_ * sizeof(JCOEF);
    window_.resize(count * row_length_);
    file_.read(offset_, std::as_writable_bytes(std::span(window_)));
    rows_.resize(count);
    for (size_t row = 0; row < count; ++row) {
      rows_[row] = reinterpret_cast<JBLOCKROW>(&window_[row * row_length_]);
    }
    return rows_.data();
  }

 private:
  ScratchFile file_;
  size_t row_length_;
  uint64_t offset_ = 0;
  bool changed_ = false;
  std::vector<JCOEF> window_;
  std::vector<JBLOCKROW> rows_;
};

struct Decompressor : jpeg_decompress_struct {
  ~Decompressor() { jpeg_destroy_decompress(this); }
};

class JpegDecoder : public Decoder {
 public:
  JpegDecoder(std::FILE* file, std::string scratch_folder)
      : scratch_folder_(std::move(scratch_folder)) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_stdio_src(&jpeg_, file);
      jpeg_set_marker_processor(&jpeg_, kExifMarker, on_exif_marker);
      jpeg_.progress = &progress_;
      jpeg_read_header(&jpeg_, TRUE);
    });
    orientation_ = exif_orientation_.value_or(1);
  }

  ImageSize size() const override {
    return oriented({jpeg_.image_height, jpeg_.image_width}, orientation_);
  }

  int bits() const override { return 8; }

  std::vector<std::byte> decode(const PixelFormat& format) override {
    constexpr int64_t kMostPixelsInMemory = int64_t{1} << 16;
    jpeg_.out_color_space = jpeg_.num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_.scale_denom = reduction(format.size);
    if (size().height * size().width > kMostPixelsInMemory) spill_coefficients();
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    Resampler resampler({jpeg_.output_height, jpeg_.output_width}, orientation_, 8, format);
    std::vector<uint8_t> stored(size_t{jpeg_.output_width} * jpeg_.output_components);
    std::vector<uint8_t> pixels(size_t{jpeg_.output_width} * kPixelBytes, 255);
    for (int64_t row = 0; row < jpeg_.output_height; ++row) {
      JSAMPROW destination = stored.data();
      guarded([&] { jpeg_read_scanlines(&jpeg_, &destination, 1); });
      fill_colours(stored, pixels);
      resampler.add(row, pixels);
    }
    guarded([&] { jpeg_finish_decompress(&jpeg_); });
    return resampler.finish();
  }

 private:
  // libjpeg shrinks by up to 8 at no cost. Enough is left for the averaging to be accurate.
  unsigned reduction(ImageSize wanted) const {
    const int64_t ratio = std::min(size().height / wanted.height, size().width / wanted.width);
    return std::bit_floor(static_cast<unsigned>(std::clamp<int64_t>(ratio / 4, 1, 8)));
  }

  void fill_colours(std::span<const uint8_t> stored, std::span<uint8_t> pixels) const {
    // Adobe's files store the light that an ink leaves, and others store the ink.
    const auto light = [&](int value) { return jpeg_.saw_Adobe_marker ? value : 255 - value; };
    for (size_t column = 0; column < jpeg_.output_width; ++column) {
      const uint8_t* source = &stored[column * jpeg_.output_components];
      for (size_t colour = 0; colour < 3; ++colour) {
        pixels[column * kPixelBytes + colour] =
            jpeg_.out_color_space == JCS_CMYK
                ? (light(source[colour]) * light(source[3]) + 127) / 255
                : source[colour];
      }
    }
  }

  void spill_coefficients() {
    jpeg_.mem->request_virt_barray = [](j_common_ptr jpeg, int, boolean, JDIMENSION blocks_per_row,
                                        JDIMENSION rows, JDIMENSION) {
      JpegDecoder& self = owner(jpeg);
      return reinterpret_cast<jvirt_barray_ptr>(self.called_back(
          [&] { return &self.spilled_.emplace_back(self.scratch_folder_, blocks_per_row, rows); }));
    };
    jpeg_.mem->access_virt_barray = [](j_common_ptr jpeg, jvirt_barray_ptr array,
                                       JDIMENSION first_row, JDIMENSION count, boolean writable) {
      return owner(jpeg).called_back([&] {
        return reinterpret_cast<SpilledCoefficients*>(array)->access(first_row, count, writable);
      });
    };
  }

  static JpegDecoder& owner(j_common_ptr jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  [[noreturn]] static void on_error(j_common_ptr jpeg) { std::longjmp(owner(jpeg).escape_, 1); }

  // jpeg_save_markers would keep every marker, in time that grows with the square of their number.
  static boolean on_exif_marker(j_decompress_ptr jpeg) {
    JpegDecoder& self = *static_cast<JpegDecoder*>(jpeg->client_data);
    const int high = next_byte(jpeg);
    const int length = high << 8 | next_byte(jpeg);
    self.called_back([&] { self.marker_.resize(std::max(length - 2, 0)); });
    for (uint8_t& byte : self.marker_) byte = next_byte(jpeg);
    if (!self.exif_orientation_) self.exif_orientation_ = exif_orientation(self.marker_);
    return TRUE;
  }

  static void on_progress(j_common_ptr jpeg) {
    if (owner(jpeg).jpeg_.input_scan_number > kMaxScans) on_error(jpeg);
  }

  // libjpeg only warns of damage, and makes up the pixels that are missing.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool harmless =
        code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) on_error(jpeg);
  }

  // An exception cannot portably cross C code. `call` must own nothing with a destructor.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(escape_) != 0) fail();
    call();
  }

  template <class Call>
  std::invoke_result_t<Call> called_back(const Call& call) {
    try {
      return call();
    } catch (...) {
      failure_ = std::current_exception();
    }
    std::longjmp(escape_, 1);
  }

  [[noreturn]] void fail() {
    if (failure_) std::rethrow_exception(failure_);
    if (jpeg_.input_scan_number > kMaxScans) {
      refuse("this JPEG image has more than the limit of {} scans", kMaxScans);
    }
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (errors_.msg_code == JWRN_JPEG_EOF) refuse("this JPEG image is truncated");
    std::array<char, JMSG_LENGTH_MAX> cause{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), cause.data());
    refuse("this JPEG image is damaged or of a rare kind ({})", cause.data());
  }

  std::string scratch_folder_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = on_progress};
  std::jmp_buf escape_{};
  std::exception_ptr failure_;
  std::list<SpilledCoefficients> spilled_;
  Decompressor jpeg_{};
  std::vector<uint8_t> marker_;
  std::optional<int> exif_orientation_;
  int orientation_ = 1;
};

}  // namespace

std::unique_ptr<Decoder> jpeg_decoder(std::FILE* file, const std::string& scratch_folder) {
  return std::make_unique<JpegDecoder>(file, scratch_folder);
}

}  // namespace ferrule::data
