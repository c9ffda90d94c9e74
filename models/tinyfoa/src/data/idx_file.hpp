#pragma once

#include <string>
#include <vector>

#include "ferrule/shape.hpp"

namespace ferrule::tinyfoa {

/// One IDX file's array, in the host's byte order.
struct IdxArray {
  Shape shape;
  /// u8 and i8 stay as they are. 16- and 32-bit integers become i32, and floats become f32.
  DType dtype = DType::u8;
  std::vector<std::byte> bytes;
};

/// Reads a whole file, plain or gzipped. Every fault is an InputError that names the file.
IdxArray read_idx_file(const std::string& path);

}  // namespace ferrule::tinyfoa
