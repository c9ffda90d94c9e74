#include "arrays/stored_array.hpp"

#include <cmath>
#include <cstring>

#include "base/refuse.hpp"
#include "ferrule/data.hpp"

namespace ferrule::data {
namespace {

struct Half {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 == 0 ? 1 : -1;
    if (exponent == 31) return fraction == 0 ? sign * HUGE_VAL : std::nan("");
    if (exponent == 0) return sign * std::ldexp(fraction, -24);
    return sign * std::ldexp(1024 + fraction, exponent - 25);
  }
};

template <class Stored>
double value_of(const std::byte* element) {
  Stored value{};
  std::memcpy(&value, element, sizeof(Stored));
  return static_cast<double>(value);
}

template <class Stored, class Kept>
void convert(std::span<const std::byte> elements, std::byte* converted) {
  for (size_t index = 0; index < elements.size() / sizeof(Stored); ++index) {
    const auto kept = static_cast<Kept>(value_of<Stored>(&elements[index * sizeof(Stored)]));
    std::memcpy(converted + index * sizeof(Kept), &kept, sizeof(Kept));
  }
}

template <class Stored, class Kept = Stored>
constexpr ElementType read_as(std::string_view name) {
  return {name, sizeof(Stored), dtype_of<Kept>(), value_of<Stored>,
          std::is_same_v<Stored, Kept> ? nullptr : convert<Stored, Kept>};
}

constexpr std::array kElementTypes{
    read_as<uint8_t>("u8"),
    read_as<uint8_t>("bool"),
    read_as<int8_t>("i8"),
    read_as<int32_t>("i32"),
    read_as<float>("f32"),
    read_as<int16_t, int32_t>("i16"),
    read_as<uint16_t, int32_t>("u16"),
    read_as<uint32_t, float>("u32"),
    read_as<int64_t, float>("i64"),
    read_as<uint64_t, float>("u64"),
    read_as<Half, float>("f16"),
    read_as<double, float>("f64"),
};

// The elements must lie in one row, unless the array has no gaps.
void read_elements(const StoredArray& array, int64_t first, std::span<std::byte> elements) {
  const size_t width = array.type->bytes;
  const uint64_t gaps = array.gap == 0 ? 0 : first / array.row_shape().element_count() * array.gap;
  array.source(array.offset + first * width + gaps, elements);
  if (!array.big_endian || width == 1) return;
  for (size_t start = 0; start < elements.size(); start += width) {
    std::ranges::reverse(elements.subspan(start, width));
  }
}

std::vector<double> read_values(const StoredArray& array, int64_t first, int64_t count) {
  std::vector<std::byte> elements(count * array.type->bytes);
  read_elements(array, first, elements);
  std::vector<double> values(count);
  for (int64_t index = 0; index < count; ++index) {
    values[index] = array.type->value(&elements[index * array.type->bytes]);
  }
  return values;
}

}  // namespace

const ElementType* find_element_type(std::string_view name) {
  const auto* found = std::ranges::find(kElementTypes, name, &ElementType::name);
  return found == kElementTypes.end() ? nullptr : found;
}

void StoredArray::check_row_size() const {
  if (shape.empty() || row_shape().element_count() <= kMaxSampleValues) return;
  refuse("{}: its shape {} gives each sample more than the limit of {} values", path, shape,
         kMaxSampleValues);
}

void StoredArray::read_rows(int64_t first, std::span<std::byte> converted) const {
  const int64_t count = row_shape().element_count();
  if (type->convert == nullptr && gap == 0) {
    read_elements(*this, first * count, converted);
    return;
  }
  const size_t row_bytes = count * block_bytes(type->dtype);
  std::vector<std::byte> elements(type->convert == nullptr ? 0 : count * type->bytes);
  for (int64_t row = first; !converted.empty(); ++row, converted = converted.subspan(row_bytes)) {
    if (type->convert == nullptr) {
      read_elements(*this, row * count, converted.first(row_bytes));
    } else {
      read_elements(*this, row * count, elements);
      type->convert(elements, converted.data());
    }
  }
}

std::vector<double> StoredArray::row_values(int64_t row) const {
  const int64_t count = row_shape().element_count();
  return read_values(*this, row * count, count);
}

void StoredArray::scan(const std::function<void(int64_t, std::span<const double>)>& visit) const {
  const int64_t total = shape.element_count();
  const int64_t piece =
      gap == 0 ? static_cast<int64_t>(kPieceBytes / sizeof(double)) : row_shape().element_count();
  for (int64_t first = 0; first < total; first += piece) {
    visit(first, read_values(*this, first, std::min(piece, total - first)));
  }
}

}  // namespace ferrule::data
