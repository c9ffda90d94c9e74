#include "storage/factory.hpp"

#include "device/housekeeping.hpp"
#include "dispatch/context_state.hpp"
#include "ops/common.hpp"
#include "storage/mapped_file.hpp"

namespace ferrule {

Tensor StorageFactory::placeholder(const Context& context, const Shape& shape, DType dtype,
                                   // NOLINTNEXTLINE(*-unnecessary-value-param): overrides keep it
                                   Deferred values) {
  Tensor result = zeros(context, shape, dtype);
  if (values) detail::copy_into(result, detail::compute_deferred(values, {shape, dtype}));
  return result;
}

Tensor StorageFactory::ones(const Context& context, const Shape& shape, DType dtype) {
  return full(context, shape, 1, dtype);
}

Tensor StorageFactory::full(const Context& context, const Shape& shape, double value, DType dtype) {
  Tensor result = zeros(context, shape, dtype);
  fill_in_place(result, value);
  return result;
}

Tensor StorageFactory::random(const Context& context, const Shape& shape,
                              const Distribution& distribution, Seed seed, DType dtype) {
  Tensor result = zeros(context, shape, dtype);
  slice_write_in_place(result,
                       ferrule::random(random_key(context, seed), shape, distribution, dtype));
  return result;
}

Tensor StorageFactory::from_data(const Context& context, const Shape& shape, DType dtype,
                                 std::span<const std::byte> bytes) {
  Tensor result = zeros(context, shape, dtype);
  result.write_bytes(bytes);
  return result;
}

Tensor StorageFactory::borrow(const Context& context, const Shape& shape, DType dtype,
                              std::span<std::byte> bytes, std::shared_ptr<void> owner) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % detail::alignment(dtype) != 0) {
    refuse("borrow: {} needs an address that is a multiple of {}; use from_data to copy it", dtype,
           detail::alignment(dtype));
  }
  return detail::borrowed(context, {shape, dtype}, bytes.data(), std::move(owner), false);
}

Tensor StorageFactory::mapped(const Context& context, const Shape& shape, DType dtype,
                              const std::string& path, uint64_t byte_offset) {
  return detail::MappedFile::shared(path)->tensor(context, shape, dtype, byte_offset);
}

namespace detail {
namespace {

Tensor zeroed(const Context& context, const TensorSpec& spec) {
  Tensor zeros = zeros_on_device(context, spec);
  return zeros.defined() ? zeros : cleared(context, spec);
}

}  // namespace

Tensor DefaultFactory::zeros(const Context& context, const Shape& shape, DType dtype) {
  return zeroed(context, {shape, dtype});
}

Tensor DefaultFactory::placeholder(const Context& context, const Shape& shape, DType dtype,
                                   Deferred values) {
  const TensorSpec spec{shape, dtype};
  if (values.target<LazyConversion>() != nullptr) return deferred(context, spec, std::move(values));
  return deferred(context, spec, [context, spec, values = std::move(values)] {
    Tensor made = values ? values() : zeroed(context, spec);
    ++Access::state(context).home_memory()->counters().materialized_placeholders;
    return made;
  });
}

Tensor DefaultFactory::full(const Context& context, const Shape& shape, double value, DType dtype) {
  return filled(context, {shape, dtype}, value);
}

Tensor DefaultFactory::random(const Context& context, const Shape& shape,
                              const Distribution& distribution, Seed seed, DType dtype) {
  return ferrule::random(random_key(context, seed), shape, distribution, dtype);
}

Tensor DefaultFactory::from_data(const Context& context, const Shape& shape, DType dtype,
                                 std::span<const std::byte> bytes) {
  Tensor result = from_bytes(context, {shape, dtype}, bytes);
  // Programs check their tokens and indices before they use them.
  if (dtype == DType::i32 && !result.is_placeholder()) storage_of(result).remember(bytes);
  return result;
}

}  // namespace detail
}  // namespace ferrule
