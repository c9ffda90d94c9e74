#include <cmath>

#include "dispatch/context_state.hpp"
#include "ops/common.hpp"
#include "tensor/transfer.hpp"

namespace ferrule {
namespace detail {
namespace {

struct SliceWriteAttrs {
  uint32_t struct_size;
  Dims start;
};

Tensor pass_upstream(const Backward& b, size_t /*input*/) { return b.upstream(); }

void check_fill(const OpCall& call, DType dtype) {
  const double value = call.attrs.as<FerruleValueAttrs>().value;
  if (is_float(dtype)) return;
  if (!is_integer(dtype)) refuse("fill: {} cannot be filled with a number", dtype);
  const double count = std::exp2(8 * block_bytes(dtype));
  const double lowest = dtype == DType::u8 ? 0 : -count / 2;
  if (dtype == DType::i64 && std::abs(value) >= 0x1p53) {
    refuse("fill: a number as large as {} may have been rounded; make the i64 with from_data",
           value);
  }
  if (value != std::trunc(value) || value < lowest || value >= lowest + count) {
    refuse("fill: {} is not a value of {}; cast the tensor to a float first", value, dtype);
  }
}

constexpr OpDefinition kFillInPlace{
    .name = "fill_in_place",
    .attributes = kValueFields,
    .updates = kInput0,
    .infer =
        [](const OpCall& call) {
          check_fill(call, call.inputs[0].dtype());
          return spec_of(call.inputs[0]);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          Tensor output = call.inputs[0];
          const Launch launch{call.context(), fill_op, call.attrs, {}, {&output, 1}, result};
          if (!try_launch(launch)) refuse_launch(launch);
          return output;
        },
};

constexpr OpDefinition kTransfer{
    .name = "to",
    .infer = [](const OpCall& call) { return spec_of(call.inputs[0]); },
    .gradient = pass_upstream,  // the tape returns each gradient to its value's context
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const Tensor& x = call.inputs[0];
          const Context& target = call.context();
          const Handle<Memory>& memory = Access::state(target).home_memory();
          if (!memory->holds_bytes() && storage_of(x).memory().holds_bytes()) {
            return uninitialized(target, result);
          }
          const Tensor moved = resident_in(x, memory);
          const TensorState& state = state_of(moved);
          return Access::make_tensor(target, result, state.strides, state.storage,
                                     state.byte_offset);
        },
};

/// The part of x that a tensor of this shape covers from `start`.
Tensor region(const Tensor& x, const Dims& start, const Shape& shape) {
  Dims stop = start;
  for (size_t dim = 0; dim < start.size(); ++dim) stop[dim] += shape[dim];
  return slice_block(x, start, stop);
}

TensorSpec infer_slice_write(const OpCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& source = call.inputs[1];
  const Dims start = call.attrs.as<SliceWriteAttrs>().start;
  require_same_dtype(call.op.name, x, source);
  bool fits = source.rank() == x.rank() && start.rank() == x.rank();
  for (size_t dim = 0; fits && dim < start.size(); ++dim) {
    fits = start[dim] >= 0 && start[dim] <= x.shape()[dim] - source.shape()[dim];
  }
  if (!fits) refuse("{}: {} at {} does not fit in {}", call.op.name, source, start, x);
  return spec_of(x);
}

Tensor write_region(const OpCall& call, const Tensor& target) {
  const Tensor& source = call.inputs[1];
  copy_into(region(target, call.attrs.as<SliceWriteAttrs>().start, source.shape()), source);
  return target;
}

Tensor slice_write_gradient(const Backward& b, size_t input) {
  const Dims start = b.attrs().as<SliceWriteAttrs>().start;
  if (input == 1) return region(b.upstream(), start, b.input_spec(1).shape);
  Tensor gradient = copy(b.upstream());
  fill_in_place(region(gradient, start, b.input_spec(1).shape), 0);
  return gradient;
}

constexpr OpDefinition kSliceWrite{
    .name = "slice_write",
    .min_inputs = 2,
    .infer = infer_slice_write,
    .gradient = slice_write_gradient,
    .compose = [](const OpCall& call,
                  const TensorSpec&) { return write_region(call, copy(call.inputs[0])); },
};

constexpr OpDefinition kSliceWriteInPlace{
    .name = "slice_write_in_place",
    .min_inputs = 2,
    .updates = kInput0,
    .infer = infer_slice_write,
    .gradient = slice_write_gradient,
    .compose = [](const OpCall& call,
                  const TensorSpec&) { return write_region(call, call.inputs[0]); },
};

Tensor run_slice_write(const OpDefinition& op, const Tensor& x, const Tensor& source, Dims start) {
  while (start.rank() < x.rank()) start.push_back(0);
  return run(op, {x, source}, SliceWriteAttrs{.start = start});
}

TensorSpec infer_concat(const OpCall& call) {
  const int64_t dim = checked_dim(call);
  TensorSpec result = spec_of(call.inputs[0]);
  for (const Tensor& part : call.inputs.subspan(1)) {
    require_same_dtype("concat", call.inputs[0], part);
    Shape others = part.shape();
    if (others.size() == result.shape.size()) others[dim] = result.shape[dim];
    if (others != result.shape) {
      refuse("concat: {} and {} differ outside dimension {}", call.inputs[0], part, dim);
    }
    result.shape[dim] += part.shape()[dim];
    result.shape.element_count();  // refuses an overflow
  }
  return result;
}

constexpr OpDefinition kConcat{
    .name = "concat",
    .max_inputs = kAnyCount,
    .attributes = kDimFields,
    .infer = infer_concat,
    .gradient =
        [](const Backward& b, size_t input) {
          const int64_t dim = b.attrs().as<FerruleDimAttrs>().dim;
          int64_t start = 0;
          for (size_t earlier = 0; earlier < input; ++earlier) {
            start += b.input_spec(earlier).shape[dim];
          }
          return slice(b.upstream(), dim, start, start + b.input_spec(input).shape[dim]);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const int64_t dim = call.attrs.as<FerruleDimAttrs>().dim;
          Tensor joined = uninitialized(call.context(), result);
          int64_t start = 0;
          for (const Tensor& part : call.inputs) {
            copy_into(slice(joined, dim, start, start + part.shape(dim)), part);
            start += part.shape(dim);
          }
          return joined;
        },
};

}  // namespace

constexpr OpDefinition cast_op{
    .name = "cast",
    .slot = FERRULE_OP_CAST,
    .elementwise = true,
    .infer =
        [](const OpCall& call) {
          const Tensor& x = call.inputs[0];
          const DType target = requested(call).dtype;
          const bool decodes = is_float(target) && x.dtype() != DType::bits;
          const bool converts = block_elements(x.dtype()) == 1 && block_elements(target) == 1;
          if (x.dtype() == DType::bool_ || target == DType::bool_) {
            refuse("cast: a kernel takes bool as u8");
          }
          if (!decodes && !converts) refuse("cast: {} cannot be cast to {}", x, target);
          return TensorSpec{x.shape(), target};
        },
    .gradient = [](const Backward& b, size_t) { return cast(b.upstream(), b.input_spec(0).dtype); },
    .flops = no_flops,
};

constexpr OpDefinition copy_op{
    .name = "copy",
    .slot = FERRULE_OP_COPY,
    .elementwise = true,
    .infer = [](const OpCall& call) { return spec_of(call.inputs[0]); },
    .gradient = pass_upstream,
    .flops = no_flops,
};

constexpr OpDefinition fill_op{
    .name = "fill",
    .slot = FERRULE_OP_FILL,
    .min_inputs = 0,
    .attributes = kValueFields,
    .elementwise = true,
    .infer =
        [](const OpCall& call) {
          check_fill(call, requested(call).dtype);
          return requested(call);
        },
    .flops = no_flops,
};

Tensor filled(const Context& context, const TensorSpec& spec, double value) {
  if (spec.dtype == DType::bool_) {
    return as_bool(filled(context, {spec.shape, DType::u8}, value != 0 ? 1 : 0));
  }
  return run({fill_op, {}, FerruleValueAttrs{.value = value}, &spec, &context});
}

}  // namespace detail

using namespace detail;

Tensor Tensor::to(const Context& target) const {
  if (target == context()) return *this;
  return run({.op = kTransfer, .inputs = {this, 1}, .attrs = no_attributes(), .target = &target});
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (block_elements(dtype) != 1) refuse("cast: {} cannot be cast to {}", x, dtype);
  if (x.dtype() == DType::bool_)
    return dtype == DType::u8 ? copy(numeric(x)) : cast(numeric(x), dtype);
  if (dtype == DType::bool_) {
    require_plain("cast", x);
    return where(x, scalar(x.context(), 1, dtype), scalar(x.context(), 0, dtype));
  }
  return run(cast_op, {x}, no_attributes(), {x.shape(), dtype});
}

Tensor copy(const Tensor& x) { return run(copy_op, {x}); }
Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : copy(x); }

void fill_in_place(const Tensor& x, double value) {
  if (x.dtype() == DType::bool_) value = value != 0 ? 1 : 0;
  run(kFillInPlace, {numeric(x)}, FerruleValueAttrs{.value = value});
}

Tensor concat(const std::vector<Tensor>& parts, int64_t dim) {
  if (parts.empty()) refuse("concat: it needs at least one tensor");
  return run({kConcat, parts, FerruleDimAttrs{.dim = wrap_dim("concat", dim, parts[0])}});
}

Tensor slice_write(const Tensor& x, const Tensor& source, const Dims& start) {
  return run_slice_write(kSliceWrite, x, source, start);
}

void slice_write_in_place(const Tensor& x, const Tensor& source, const Dims& start) {
  run_slice_write(kSliceWriteInPlace, x, source, start);
}

}  // namespace ferrule
