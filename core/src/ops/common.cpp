#include "ops/common.hpp"

#include <numeric>

#include "device/housekeeping.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::detail {
namespace {

constexpr bool is_plain(DType dtype) { return is_float(dtype) || is_integer(dtype); }

[[noreturn]] void refuse_non_float(std::string_view op, const Tensor& x) {
  refuse("{}: it needs f32, f16 or bf16, but got {}; cast it first", op, x);
}

[[noreturn]] void refuse_non_plain(std::string_view op, const Tensor& x) {
  refuse("{}: it needs floats or integers, but got {}; {} it first", op, x,
         x.dtype() == DType::bits ? "unpack" : "cast");
}

}  // namespace

void require_float(std::string_view op, const Tensor& x) {
  if (!is_float(spec_of(x).dtype)) refuse_non_float(op, x);
}

void require_plain(std::string_view op, const Tensor& x) {
  if (!is_plain(spec_of(x).dtype)) refuse_non_plain(op, x);
}

void require_rank(std::string_view op, std::string_view role, const Tensor& x, int rank) {
  if (x.rank() != rank) refuse("{}: {} must have {} dimensions, but is {}", op, role, rank, x);
}

void require_same_dtype(std::string_view op, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype())
    refuse("{}: the dtypes of {} and {} differ; cast one of them", op, a, b);
}

void require_indices(std::string_view op, const Tensor& index) {
  if (index.dtype() != DType::i32)
    refuse("{}: indices must be i32 or i64, but got {}; cast them", op, index);
}

int64_t checked_dim(const OpCall& call) {
  const int64_t dim = call.attrs.as<FerruleDimAttrs>().dim;
  if (dim < 0 || dim >= call.inputs[0].rank()) {
    refuse("{}: {} has no dimension {}", call.op.name, call.inputs[0], dim);
  }
  return dim;
}

const TensorSpec& requested(const OpCall& call) {
  if (call.requested == nullptr)
    refuse("{}: its result's shape and dtype must be given", call.op.name);
  byte_size(call.requested->shape, call.requested->dtype);
  return *call.requested;
}

int64_t wrap_dim(std::string_view op, int64_t dim, const Tensor& x) {
  return wrap_dim(op, dim, x, x.rank());
}

int64_t wrap_dim(std::string_view op, int64_t dim, const Tensor& x, int rank) {
  if (dim < -rank || dim >= rank) refuse("{}: dimension {} is out of range for {}", op, dim, x);
  return dim < 0 ? dim + rank : dim;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const size_t added = result.size() - shorter.size();
  for (size_t dim = 0; dim < shorter.size(); ++dim) {
    int64_t& extent = result[added + dim];
    if (extent == 1) {
      extent = shorter[dim];
    } else if (shorter[dim] != 1 && shorter[dim] != extent) {
      refuse("{}: shapes {} and {} do not broadcast: {} is neither {} nor 1", op, a, b,
             shorter[dim], extent);
    }
  }
  return result;
}

Dims expand(std::string_view op, std::string_view role, const Extents& extents, size_t count,
            int64_t min) {
  // The upper limit keeps the arithmetic on windows far from overflow.
  constexpr int64_t kMax = std::numeric_limits<int32_t>::max();
  const Dims& given = extents.values();
  if (given.size() != 1 && given.size() != count) {
    refuse("{}: {} needs one value or {}, but is {}", op, role, count, given);
  }
  Dims result;
  for (size_t dim = 0; dim < count; ++dim) {
    result.push_back(given[given.size() == 1 ? 0 : dim]);
    if (result[dim] < min || result[dim] > kMax) {
      refuse("{}: {} must be between {} and {}, but is {}", op, role, min, kMax, given);
    }
  }
  return result;
}

// These rules test before they touch the op's name, whose length takes a call to find.

TensorSpec like_float_input(const OpCall& call) {
  const TensorSpec& spec = spec_of(call.inputs[0]);
  if (!is_float(spec.dtype)) refuse_non_float(call.op.name, call.inputs[0]);
  return spec;
}

TensorSpec like_plain_input(const OpCall& call) {
  const TensorSpec& spec = spec_of(call.inputs[0]);
  if (!is_plain(spec.dtype)) refuse_non_plain(call.op.name, call.inputs[0]);
  return spec;
}

TensorSpec broadcast_plain_inputs(const OpCall& call) {
  TensorSpec result = like_plain_input(call);
  for (const Tensor& input : call.inputs.subspan(1)) {
    if (spec_of(input) == result) continue;
    require_same_dtype(call.op.name, call.inputs[0], input);
    result.shape = broadcast_shapes(call.op.name, result.shape, input.shape());
  }
  return result;
}

TensorSpec broadcast_float_inputs(const OpCall& call) {
  if (!is_float(spec_of(call.inputs[0]).dtype)) refuse_non_float(call.op.name, call.inputs[0]);
  return broadcast_plain_inputs(call);
}

Tensor scalar(const Context& context, double value, DType dtype) {
  // On void, only a recorded fill keeps the number for a replay elsewhere.
  if (dtype != DType::f32 || !context.holds_values()) return filled(context, {{}, dtype}, value);
  const auto number = static_cast<float>(value);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(&number, 1));
  Tensor made;
  if (!fill_on_device(context, {}, number, made)) made = from_bytes(context, {}, bytes);
  // For an op that falls back.
  if (!made.is_placeholder()) storage_of(made).remember(bytes);
  return made;
}

Tensor widened(const Tensor& x) {
  return x.defined() && is_float(x.dtype()) ? cast(x, DType::f32) : x;
}

Tensor narrowed(const Tensor& index) {
  return index.dtype() == DType::i64 ? cast(index, DType::i32) : index;
}

Tensor summable(const Tensor& x) {
  const bool is_byte = block_elements(x.dtype()) == 1 && block_bytes(x.dtype()) == 1;
  return is_byte ? cast(x, DType::i32) : x;
}

Tensor sum_to_shape(const Tensor& gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  const int added = gradient.rank() - shape.rank();
  Dims dims;
  for (int dim = 0; dim < gradient.rank(); ++dim) {
    if (dim < added || shape[dim - added] != gradient.shape()[dim]) dims.push_back(dim);
  }
  return reshape(sum(gradient, dims, true), shape);
}

Tensor row_less_column(const Context& context, int64_t rows, int64_t columns) {
  const auto counting = [&](int64_t count) {
    std::vector<int32_t> values(count);
    std::iota(values.begin(), values.end(), 0);
    return table(context, values);
  };
  return unsqueeze(counting(rows), 1) - counting(columns);
}

void accumulate(const Tensor& target, const Tensor& addend) {
  const Tape::Pause pause;
  const std::array inputs{target, addend};
  run({.op = add_op, .inputs = inputs, .attrs = no_attributes(), .in_place = true});
}

}  // namespace ferrule::detail
