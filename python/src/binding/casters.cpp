#include "binding/casters.hpp"

namespace ferrule::python {
namespace {

bool is_number_of_kind(nb::handle source, const char* kind) {
  return nb::isinstance(source, nb::module_::import_("numbers").attr(kind));
}

}  // namespace

std::optional<Shape> shape_from(nb::handle source) noexcept try {
  if (int64_t one = 0; !PySequence_Check(source.ptr()) && nb::try_cast(source, one)) return {{one}};
  std::vector<int64_t> extents;
  if (!nb::try_cast(source, extents)) return {};
  return Shape(extents);
} catch (const std::exception&) {
  return {};
}

nb::handle tuple_of(const Shape& shape) noexcept try {
  nb::list extents;
  for (const int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents).release();
} catch (const std::exception&) {
  return {};
}

std::optional<Operand> number_from(nb::handle source) noexcept try {
  if (PyFloat_Check(source.ptr())) return PyFloat_AsDouble(source.ptr());
  if (PyLong_Check(source.ptr()) || is_number_of_kind(source, "Integral")) {
    int64_t integer = 0;
    if (!nb::try_cast(nb::int_(source), integer)) return nb::cast<double>(nb::float_(source));
    // An operand holds a double, which must not round an i64 in silence.
    const auto real = static_cast<double>(integer);
    if (real == 0x1p63 || static_cast<int64_t>(real) != integer) return {};
    return integer;
  }
  if (is_number_of_kind(source, "Real")) return nb::cast<double>(nb::float_(source));
  return {};
} catch (const std::exception&) {
  return {};
}

}  // namespace ferrule::python
