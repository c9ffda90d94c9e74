#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>
#include <png.h>

namespace ferrule::test {

struct Png {
  int width;
  int height;
  /// Row after row. Below a depth of 8, each value still takes a byte.
  std::string pixels;
  int colour_type = PNG_COLOR_TYPE_GRAY;
  int depth = 8;
  bool interlaced = false;
  std::vector<png_color> palette;
  std::string exif;
  bool has_exif_last = false;

  std::string bytes() const {
    std::string file;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    const auto append = [](png_structp writer, png_bytep data, size_t size) {
      static_cast<std::string*>(png_get_io_ptr(writer))->append(data, data + size);
    };
    png_set_write_fn(png, &file, append, [](png_structp) {});
    png_set_IHDR(png, info, width, height, depth, colour_type, interlaced, 0, 0);
    if (!palette.empty()) png_set_PLTE(png, info, palette.data(), std::ssize(palette));
    png_write_info(png, info);
    const auto write_exif = [&] {
      png_write_chunk(png, reinterpret_cast<png_const_bytep>("eXIf"),
                      reinterpret_cast<png_const_bytep>(exif.data()), exif.size());
    };
    if (!exif.empty() && !has_exif_last) write_exif();
    png_set_packing(png);
    for (int passes = png_set_interlace_handling(png); passes > 0; --passes) {
      for (size_t start = 0; start < pixels.size(); start += pixels.size() / height) {
        png_write_row(png, reinterpret_cast<png_const_bytep>(&pixels[start]));
      }
    }
    if (has_exif_last) write_exif();
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);
    return file;
  }
};

struct Jpeg {
  unsigned width;
  unsigned height;
  std::string pixels;
  J_COLOR_SPACE colours = JCS_GRAYSCALE;
  bool progressive = false;
  std::string exif;
  /// A progression of its own, if not empty.
  std::vector<jpeg_scan_info> scans;

  std::string bytes() const {
    jpeg_compress_struct jpeg{};
    jpeg_error_mgr errors{};
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    unsigned char* buffer = nullptr;
    unsigned long size = 0;
    jpeg_mem_dest(&jpeg, &buffer, &size);
    jpeg.image_width = width;
    jpeg.image_height = height;
    jpeg.input_components = static_cast<int>(pixels.size() / width / height);
    jpeg.in_color_space = colours;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    if (progressive) jpeg_simple_progression(&jpeg);
    if (!scans.empty()) {
      jpeg.scan_info = scans.data();
      jpeg.num_scans = static_cast<int>(scans.size());
    }
    jpeg_start_compress(&jpeg, TRUE);
    if (!exif.empty()) {
      jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()),
                        exif.size());
    }
    std::vector<JSAMPLE> samples(pixels.begin(), pixels.end());
    for (size_t start = 0; start < samples.size(); start += samples.size() / height) {
      JSAMPROW row = &samples[start];
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::string file(buffer, buffer + size);
    std::free(buffer);
    return file;
  }
};

}  // namespace ferrule::test
