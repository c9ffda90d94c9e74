#include "ferrule/shape.hpp"

#include <ostream>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule {

#define FERRULE_NAME(name, NAME, elements, bytes, alignment) \
  DType::name == DType::bool_ ? "bool" : #name,
constexpr std::array<std::string_view, FERRULE_DTYPE_COUNT> kDTypeNames{
    FERRULE_DTYPES(FERRULE_NAME)};
#undef FERRULE_NAME

// Leaves room for byte sizes and offsets to be added without overflow.
constexpr int64_t kMaxElements = int64_t{1} << 58;

std::string to_string(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < kDTypeNames.size() ? std::string(kDTypeNames[index])
                                    : fmt::format("dtype {}", static_cast<int>(dtype));
}

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeNames, name);
  if (found != kDTypeNames.end()) return static_cast<DType>(found - kDTypeNames.begin());
  refuse("dtype: {} is not one of {}", in_quotes(name), join(kDTypeNames));
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

Shape::Shape(std::initializer_list<int64_t> extents)
    : Shape(std::span(extents.begin(), extents.size())) {}

Shape::Shape(std::span<const int64_t> extents) {
  for (const int64_t extent : extents) push_back(extent);
}

void Shape::refuse_another_extent() const {
  refuse("shape: a tensor has at most {} dimensions, and {} is full", FERRULE_MAX_RANK, *this);
}

int64_t Shape::element_count() const {
  // Zero extents are left out of the check, so that an empty tensor's strides cannot overflow.
  int64_t count = 1;
  bool has_zero = false;
  for (const int64_t extent : *this) {
    if (extent < 0) refuse("shape: {} has a negative extent", *this);
    if (extent == 0) {
      has_zero = true;
    } else if (__builtin_mul_overflow(count, extent, &count) || count > kMaxElements) {
      refuse("shape: {} has too many elements", *this);
    }
  }
  return has_zero ? 0 : count;
}

std::string to_string(const Shape& shape) { return "[" + join(shape) + "]"; }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

[[gnu::flatten]] size_t byte_size(const Shape& shape, DType dtype) {
  const int64_t count = shape.element_count();
  const int64_t block = block_elements(dtype);
  if (block == 1) return count * block_bytes(dtype);
  if (block == 0) refuse("shape: {} is unknown", dtype);
  if (shape.empty()) refuse("shape: a {} tensor needs at least one dimension", dtype);
  const int64_t row = shape[shape.size() - 1];
  if (row % block != 0 && dtype != DType::bits) {
    refuse("shape: {} rows hold multiples of {} elements, but the shape is {}", dtype, block,
           shape);
  }
  return count == 0 ? 0 : count / row * ((row + block - 1) / block) * block_bytes(dtype);
}

}  // namespace ferrule
