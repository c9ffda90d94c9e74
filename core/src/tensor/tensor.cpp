#include "ferrule/tensor.hpp"

#include <ostream>

#include "ferrule/tape.hpp"
#include "ops/common.hpp"
#include "tape/recording.hpp"
#include "tensor/transfer.hpp"

namespace ferrule {

using detail::spec_of;
using detail::state_of;
using detail::storage_of;

namespace {

constexpr int64_t kPrintedValues = 8;

/// A contiguous tensor like `tensor` over the caller's bytes.
Tensor over_bytes(std::string_view action, const Tensor& tensor, std::span<const std::byte> bytes) {
  if (bytes.size() != tensor.byte_size()) {
    refuse("{}: {} has {} bytes, not {}", action, tensor, tensor.byte_size(), bytes.size());
  }
  return detail::borrowed(tensor.context(), spec_of(tensor), const_cast<std::byte*>(bytes.data()),
                          nullptr, false);
}

void require_host_memory(std::string_view action, const Tensor& tensor) {
  if (!storage_of(tensor).memory().is_host()) {
    refuse("{}: {} is not in host memory; use read_bytes or write_bytes", action, tensor);
  }
}

template <class T>
void print_values(std::ostream& stream, const std::vector<T>& values, bool more) {
  stream << " {";
  for (size_t index = 0; index < values.size(); ++index) {
    stream << (index == 0 ? "" : ", ") << +values[index];
  }
  stream << (more ? ", ...}" : "}");
}

/// The first `count` elements in row-major order, reading little more than those.
Tensor leading_elements(Tensor tensor, int64_t count) {
  int64_t inner = 1;
  for (int dim = tensor.rank() - 1; dim >= 0; --dim) {
    tensor = tensor.slice(dim, 0, (count + inner - 1) / inner);
    inner *= tensor.shape(dim);
  }
  return tensor.reshape({-1}).slice(0, 0, count);
}

}  // namespace

void detail::refuse_undefined_tensor() {
  refuse("tensor: it is undefined: nothing was assigned to it");
}

const Shape& Tensor::shape() const { return spec_of(*this).shape; }
int64_t Tensor::shape(int64_t dim) const { return shape()[detail::wrap_dim("shape", dim, *this)]; }
int Tensor::rank() const { return shape().rank(); }
int64_t Tensor::element_count() const { return shape().element_count(); }
DType Tensor::dtype() const { return spec_of(*this).dtype; }
const Dims& Tensor::strides() const { return state_of(*this).strides; }
size_t Tensor::byte_size() const { return ferrule::byte_size(shape(), dtype()); }
bool Tensor::is_placeholder() const { return storage_of(*this).is_unmade(); }
const Context& Tensor::context() const { return state_of(*this).context; }
bool Tensor::requires_grad() const { return state_of(*this).requires_grad; }

bool Tensor::is_contiguous() const {
  if (state_of(*this).is_packed()) return true;
  const Shape blocks = detail::shape_in_blocks(spec_of(*this));
  int64_t expected = 1;
  bool matches = true;
  for (size_t dim = blocks.size(); dim-- > 0;) {
    matches = matches && (blocks[dim] == 1 || state_->strides[dim] == expected);
    expected *= blocks[dim];
  }
  return matches || expected == 0;
}

Tensor Tensor::set_requires_grad(bool required) const {
  if (required && !is_float(dtype())) {
    refuse("set_requires_grad: only floats have gradients, but this is {}", *this);
  }
  if (required) detail::make_source(state_of(*this));
  state_of(*this).requires_grad = required;
  return *this;
}

void Tensor::read_bytes(std::span<std::byte> destination) const {
  detail::note_host_read(*this);
  detail::copy_between(over_bytes("read_bytes", *this, destination), *this);
}

void Tensor::write_bytes(std::span<const std::byte> source) const {
  const Tensor values = over_bytes("write_bytes", *this, source);
  detail::begin_write("write_bytes", *this);
  detail::copy_between(*this, values);
}

void Tensor::read_as(DType element, std::span<std::byte> destination) const {
  if (ferrule::byte_size(shape(), element) != destination.size()) {
    refuse("item: {} does not have exactly one element", *this);
  }
  if (element != dtype() &&
      (element != DType::f32 || is_integer(dtype()) || dtype() == DType::bool_)) {
    refuse("read: {} cannot be read as {}; cast it first", *this, element);
  }
  detail::note_host_read(*this);
  const Tape::Pause pause;
  cast(element).read_bytes(destination);
}

const void* Tensor::data() const {
  require_host_memory("data", *this);
  detail::note_host_read(*this);
  return static_cast<const std::byte*>(storage_of(*this).buffer()) + state_->byte_offset;
}

void* Tensor::mutable_data() const {
  require_host_memory("mutable_data", *this);
  storage_of(*this).begin_write();
  return const_cast<void*>(data());
}

Tensor Tensor::abs() const { return ferrule::abs(*this); }
Tensor Tensor::sign() const { return ferrule::sign(*this); }
Tensor Tensor::clamp(double min, double max) const { return ferrule::clamp(*this, min, max); }
Tensor Tensor::lt(double value) const { return ferrule::lt(*this, value); }
Tensor Tensor::ge(double value) const { return ferrule::ge(*this, value); }
Tensor Tensor::cast(DType target) const { return ferrule::cast(*this, target); }
Tensor Tensor::reshape(const Shape& target) const { return ferrule::reshape(*this, target); }
Tensor Tensor::permute(const Dims& dims) const { return ferrule::permute(*this, dims); }
Tensor Tensor::transpose(int64_t first, int64_t second) const {
  return ferrule::transpose(*this, first, second);
}
Tensor Tensor::slice(int64_t dim, int64_t start, int64_t stop, int64_t step) const {
  return ferrule::slice(*this, dim, start, stop, step);
}

std::string to_string(const Tensor& tensor) {
  return tensor.defined() ? to_string(tensor.dtype()) + to_string(tensor.shape()) : "undefined";
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  stream << to_string(tensor);
  if (!tensor.defined()) return stream;
  if (tensor.is_placeholder()) return stream << " placeholder";
  if (!tensor.context().holds_values() || block_elements(tensor.dtype()) != 1 ||
      tensor.element_count() == 0) {
    return stream;
  }
  const Tape::Pause pause;
  const Tensor shown = leading_elements(tensor, kPrintedValues);
  const bool more = tensor.element_count() > kPrintedValues;
  if (is_float(tensor.dtype())) {
    print_values(stream, shown.to_vector<float>(), more);
  } else if (tensor.dtype() == DType::i64) {
    print_values(stream, shown.to_vector<int64_t>(), more);
  } else {
    print_values(stream, shown.cast(DType::i32).to_vector<int32_t>(), more);
  }
  return stream;
}

}  // namespace ferrule
