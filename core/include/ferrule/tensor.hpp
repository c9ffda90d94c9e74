#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include "ferrule/detail/handle.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

namespace detail {
struct Access;
struct TensorState;
}  // namespace detail

#pragma GCC visibility push(default)

class Context;

/// The C++ types that tensors are made from and read into.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, int32_t> || std::same_as<T, int8_t> ||
                  std::same_as<T, uint8_t> || std::same_as<T, int64_t> || std::same_as<T, bool>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, float>) return DType::f32;
  if constexpr (std::same_as<T, int32_t>) return DType::i32;
  if constexpr (std::same_as<T, int64_t>) return DType::i64;
  if constexpr (std::same_as<T, bool>) return DType::bool_;
  return std::same_as<T, int8_t> ? DType::i8 : DType::u8;
}

/// A strided view of storage, and a cheap handle: copies are the same tensor. Make one with a
/// Context. Ops return new tensors; only those named `_in_place`, compound assignments and the
/// writers below change one.
class Tensor {
 public:
  /// An undefined tensor, which stands for an absent optional input.
  Tensor() = default;
  bool defined() const { return static_cast<bool>(state_); }

  // Nothing in this group allocates or materializes.
  const Shape& shape() const;
  int64_t shape(int64_t dim) const;
  int rank() const;
  int64_t element_count() const;
  DType dtype() const;
  /// In blocks, which are elements for floats and integers.
  const Dims& strides() const;
  size_t byte_size() const;
  bool is_contiguous() const;
  /// True until the first read or write of lazy storage.
  bool is_placeholder() const;
  const Context& context() const;

  /// The values in row-major order. The dtype must be T's, except that `float` reads f16, bf16 and
  /// quantized tensors too.
  template <Element T = float>
  std::vector<T> to_vector() const {
    // A vector of bool has no bytes to write to.
    std::vector<std::conditional_t<std::same_as<T, bool>, uint8_t, T>> values(element_count());
    read_as(dtype_of<T>(), std::as_writable_bytes(std::span(values)));
    if constexpr (std::same_as<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
  /// The value of a tensor with one element.
  template <Element T = float>
  T item() const {
    T value{};
    read_as(dtype_of<T>(), std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  /// Copies byte_size() raw bytes out or in, in row-major order.
  void read_bytes(std::span<std::byte> destination) const;
  void write_bytes(std::span<const std::byte> source) const;
  /// The address of the first element, for a tensor in host memory. It holds until the next write.
  const void* data() const;
  /// As data(), but counts as a write: storage that is read-only, or shared with a parameter, is
  /// copied first. Call it anew for each change.
  void* mutable_data() const;

  /// The same values in another context. Host memory is shared, not copied.
  Tensor to(const Context& target) const;

  /// Whether tapes compute a gradient for this tensor.
  bool requires_grad() const;
  Tensor set_requires_grad(bool required = true) const;
  /// A view that no gradient flows through.
  Tensor detach() const;

  // These are the free functions of ferrule/ops.hpp.
  Tensor abs() const;
  Tensor sign() const;
  Tensor clamp(double min, double max) const;
  Tensor lt(double value) const;
  Tensor ge(double value) const;
  Tensor cast(DType target) const;
  Tensor reshape(const Shape& target) const;
  Tensor permute(const Dims& dims) const;
  Tensor transpose(int64_t first = -2, int64_t second = -1) const;
  Tensor slice(int64_t dim, int64_t start, int64_t stop, int64_t step = 1) const;

 private:
  friend struct detail::Access;
  explicit Tensor(detail::Handle<detail::TensorState> state) : state_(std::move(state)) {}
  void read_as(DType element, std::span<std::byte> destination) const;

  detail::Handle<detail::TensorState> state_;
};

/// The dtype and shape, such as "f32[2, 3]".
std::string to_string(const Tensor& tensor);
/// Adds the first few values, unless the tensor is a placeholder or holds no bytes.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

#pragma GCC visibility pop
}  // namespace ferrule
