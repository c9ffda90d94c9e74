#pragma once

#include <zlib.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace ferrule::test {

inline std::string gzipped(std::string_view bytes) {
  // The smallest window and tables, which are the quickest to set up. 16 asks for gzip's framing.
  constexpr int kWindowBits = 9 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWindowBits, 1, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string input(bytes);
  std::string packed(deflateBound(&stream, input.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw std::runtime_error("zlib could not pack the bytes");
  return packed;
}

}  // namespace ferrule::test
