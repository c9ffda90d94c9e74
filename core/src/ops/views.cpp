#include <optional>

#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

struct PermuteAttrs {
  uint32_t struct_size;
  Dims dims;
};

/// The result's shape gives the number of steps in each dimension.
struct SliceAttrs {
  uint32_t struct_size;
  Dims start;
  Dims step;
};

struct UnfoldAttrs {
  uint32_t struct_size;
  int64_t dim;
  int64_t step;
};

bool has_blocks(const Tensor& x) { return block_elements(x.dtype()) > 1; }

[[noreturn]] void refuse_cut(std::string_view op, const Tensor& x) {
  refuse("{}: this would cut through the blocks of {}, each of {} elements in the last dimension",
         op, x, block_elements(x.dtype()));
}

Tensor run_view(const OpDefinition& op, const Tensor& x, const Shape& shape,
                const Attributes& attrs = no_attributes()) {
  return run(op, {x}, attrs, {shape, x.dtype()});
}

// A replay may meet a parameter that has another dtype by now, and so other blocks.
TensorSpec requested_view(const OpCall& call) {
  const TensorSpec& result = requested(call);
  if (result.dtype != call.inputs[0].dtype()) {
    refuse("{}: it was recorded for {}, but its input is now {}; record it again", call.op.name,
           result.dtype, call.inputs[0]);
  }
  return result;
}

/// Strides that give the same elements in a new shape, if each run of dimensions that the reshape
/// joins or splits is evenly spaced.
std::optional<Dims> reshaped_strides(const TensorState& x, const TensorSpec& result) {
  Dims strides = contiguous_strides(result);
  if (result.shape.element_count() == 0) return strides;
  const Shape from = shape_in_blocks(x.spec);
  const Shape to = shape_in_blocks(result);
  size_t source = from.size();
  int64_t unassigned = 1;  // blocks of the current run that no new dimension covers yet
  int64_t stride = 1;
  for (size_t dim = to.size(); dim-- > 0;) {
    if (to[dim] == 1) continue;
    while (unassigned % to[dim] != 0) {
      if (from[--source] == 1) continue;
      if (unassigned == 1) {
        stride = x.strides[source];
      } else if (x.strides[source] != stride * unassigned) {
        return std::nullopt;
      }
      unassigned *= from[source];
    }
    strides[dim] = stride;
    stride *= to[dim];
    unassigned /= to[dim];
  }
  if (block_elements(result.dtype) > 1 && strides[strides.size() - 1] != 1) return std::nullopt;
  return strides;
}

constexpr OpDefinition kReshape{
    .name = "reshape",
    .infer = requested_view,
    .gradient = [](const Backward& b,
                   size_t) { return reshape(b.upstream(), b.input_spec(0).shape); },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const Tensor& x = call.inputs[0];
          const std::optional<Dims> strides = reshaped_strides(state_of(x), result);
          return strides ? strided_view(x, result.shape, *strides)
                         : strided_view(copy(x), result.shape, contiguous_strides(result));
        },
};

constexpr OpDefinition kPermute{
    .name = "permute",
    .infer = requested_view,
    .gradient =
        [](const Backward& b, size_t) {
          const Dims dims = b.attrs().as<PermuteAttrs>().dims;
          Dims inverse = dims;
          for (int dim = 0; dim < dims.rank(); ++dim) inverse[dims[dim]] = dim;
          return permute(b.upstream(), inverse);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          Dims strides;
          for (const int64_t dim : call.attrs.as<PermuteAttrs>().dims) {
            strides.push_back(call.inputs[0].strides()[dim]);
          }
          return strided_view(call.inputs[0], result.shape, strides);
        },
};

constexpr OpDefinition kBroadcast{
    .name = "broadcast",
    .infer = requested_view,
    .gradient = [](const Backward& b,
                   size_t) { return sum_to_shape(b.upstream(), b.input_spec(0).shape); },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const Tensor& x = call.inputs[0];
          return strided_view(x, result.shape, broadcast_strides(state_of(x), result.shape));
        },
};

Tensor sliced(const Tensor& x, const SliceAttrs& attrs, const Shape& shape) {
  Dims strides = x.strides();
  int64_t offset = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const int64_t block = dim + 1 == shape.size() ? block_elements(x.dtype()) : 1;
    offset += attrs.start[dim] / block * strides[dim];
    if (shape[dim] > 1) strides[dim] *= attrs.step[dim];
  }
  return strided_view(x, shape, strides, offset);
}

constexpr OpDefinition kSlice{
    .name = "slice",
    .infer = requested_view,
    .gradient_region =
        [](const Backward& b, const Tensor& whole) {
          return sliced(whole, b.attrs().as<SliceAttrs>(), b.upstream().shape());
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          return sliced(call.inputs[0], call.attrs.as<SliceAttrs>(), result.shape);
        },
};

Tensor unfolded(const Tensor& x, const UnfoldAttrs& attrs, const Shape& shape) {
  Dims strides = x.strides();
  strides.push_back(strides[attrs.dim]);
  if (shape[attrs.dim] > 1) strides[attrs.dim] *= attrs.step;
  return strided_view(x, shape, strides);
}

// Windows overlap, but pieces of `step` positions from each of them do not.
Tensor unfold_gradient(const Backward& b, size_t /*input*/) {
  const auto attrs = b.attrs().as<UnfoldAttrs>();
  const Tensor& upstream = b.upstream();
  Tensor gradient = filled(upstream.context(), b.input_spec(0), 0);
  const std::vector<Tensor> targets =
      split(unfolded(gradient, attrs, upstream.shape()), attrs.step, -1);
  const std::vector<Tensor> pieces = split(upstream, attrs.step, -1);
  for (size_t index = 0; index < pieces.size(); ++index) accumulate(targets[index], pieces[index]);
  return gradient;
}

constexpr OpDefinition kUnfold{
    .name = "unfold",
    .infer = requested_view,
    .gradient = unfold_gradient,
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          return unfolded(call.inputs[0], call.attrs.as<UnfoldAttrs>(), result.shape);
        },
};

constexpr OpDefinition kReinterpret{
    .name = "reinterpret",
    .infer = [](const OpCall& call) { return requested(call); },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const TensorState& x = state_of(call.inputs[0]);
          return Access::make_tensor(x.context, result, x.strides, x.storage, x.byte_offset);
        },
};

Shape with_inferred_extent(const Tensor& x, const Shape& shape) {
  Shape known = shape;
  const auto* open = std::ranges::find(shape, -1);
  if (open != shape.end()) known[open - shape.begin()] = 1;
  if (std::ranges::any_of(known, [](int64_t extent) { return extent < 0; })) {
    refuse("reshape: {} may hold one -1, and no other negative extent", shape);
  }
  const int64_t count = known.element_count();
  if (open != shape.end()) {
    if (count == 0) refuse("reshape: the -1 in {} could be any extent", shape);
    known[open - shape.begin()] = x.element_count() / count;
  }
  if (known.element_count() != x.element_count()) {
    refuse("reshape: the {} elements of {} do not fit {}", x.element_count(), x, shape);
  }
  return known;
}

Dims all_dims(const Tensor& x) {
  Dims dims;
  for (int dim = 0; dim < x.rank(); ++dim) dims.push_back(dim);
  return dims;
}

}  // namespace

constexpr OpDefinition detach_op{
    .name = "detach",
    .infer = [](const OpCall& call) { return spec_of(call.inputs[0]); },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          return strided_view(call.inputs[0], result.shape, call.inputs[0].strides());
        },
};

Tensor numeric(const Tensor& x) {
  if (x.dtype() != DType::bool_) return x;
  return run(kReinterpret, {x}, no_attributes(), {x.shape(), DType::u8});
}

Tensor as_bool(const Tensor& x) {
  return run(kReinterpret, {x}, no_attributes(), {x.shape(), DType::bool_});
}

}  // namespace detail

using namespace detail;

Tensor Tensor::detach() const { return run(detach_op, {*this}); }

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const Shape result = with_inferred_extent(x, shape);
  if (has_blocks(x)) {
    const int64_t block = block_elements(x.dtype());
    const int64_t row = result.empty() ? -1 : result[result.size() - 1];
    if (row != x.shape(-1) && (row % block != 0 || x.shape(-1) % block != 0)) {
      refuse_cut("reshape", x);
    }
  }
  return run_view(kReshape, x, result);
}

Tensor flatten(const Tensor& x, int64_t first, int64_t last) {
  if (x.rank() == 0) return flatten(reshape(x, {1}), first, last);
  first = wrap_dim("flatten", first, x);
  last = wrap_dim("flatten", last, x);
  if (first > last) refuse("flatten: dimension {} comes after {} in {}", first, last, x);
  Shape shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (dim <= first || dim > last) {
      shape.push_back(x.shape()[dim]);
    } else {
      shape[first] *= x.shape()[dim];
    }
  }
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, int64_t dim) {
  dim = wrap_dim("squeeze", dim, x);
  if (x.shape(dim) != 1) refuse("squeeze: dimension {} of {} is not 1", dim, x);
  Shape shape;
  for (int kept = 0; kept < x.rank(); ++kept) {
    if (kept != dim) shape.push_back(x.shape()[kept]);
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, int64_t dim) {
  dim = wrap_dim("unsqueeze", dim, x, x.rank() + 1);
  if (x.rank() == FERRULE_MAX_RANK) refuse("unsqueeze: {} has the most dimensions possible", x);
  Shape shape;
  for (int next = 0; next <= x.rank(); ++next) {
    shape.push_back(next == dim ? 1 : x.shape()[next < dim ? next : next - 1]);
  }
  return reshape(x, shape);
}

Tensor permute(const Tensor& x, const Dims& dims) {
  PermuteAttrs attrs{};
  Shape shape;
  for (const int64_t dim : dims) {
    attrs.dims.push_back(wrap_dim("permute", dim, x));
    shape.push_back(x.shape(dim));
  }
  if (!std::ranges::is_permutation(attrs.dims, all_dims(x))) {
    refuse("permute: {} does not name each dimension of {} once", dims, x);
  }
  if (has_blocks(x) && attrs.dims[x.rank() - 1] != x.rank() - 1) refuse_cut("permute", x);
  return run_view(kPermute, x, shape, attrs);
}

Tensor transpose(const Tensor& x, int64_t first, int64_t second) {
  Dims dims = all_dims(x);
  std::swap(dims[wrap_dim("transpose", first, x)], dims[wrap_dim("transpose", second, x)]);
  return composed("transpose", [&] { return permute(x, dims); });
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (broadcast_shapes("broadcast", x.shape(), shape) != shape) {
    refuse("broadcast: {} cannot shrink to {}", x, shape);
  }
  if (has_blocks(x) && shape[shape.size() - 1] != x.shape(-1)) refuse_cut("broadcast", x);
  return run_view(kBroadcast, x, shape);
}

Tensor slice_block(const Tensor& x, const Dims& start, const Dims& stop, const Dims& step) {
  if (start.rank() > x.rank() || stop.size() != start.size() ||
      (!step.empty() && step.size() != start.size())) {
    refuse(
        "slice_block: start {}, stop {} and step {} need one entry for each sliced dimension of {}",
        start, stop, step, x);
  }
  SliceAttrs attrs{};
  Shape shape = x.shape();
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const int64_t extent = shape[dim];
    const auto bound = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent);
    };
    const int64_t first = dim < start.size() ? bound(start[dim]) : 0;
    const int64_t end = dim < start.size() ? bound(stop[dim]) : extent;
    const int64_t stride = dim < step.size() ? step[dim] : 1;
    if (stride < 1) refuse("slice: steps must be positive, but are {}", step);
    const int64_t block = dim + 1 == shape.size() ? block_elements(x.dtype()) : 1;
    if (block > 1 && (stride != 1 || first % block != 0 || (end % block != 0 && end != extent))) {
      refuse_cut("slice", x);
    }
    attrs.start.push_back(first);
    attrs.step.push_back(stride);
    shape[dim] = end > first ? (end - first - 1) / stride + 1 : 0;
  }
  return run_view(kSlice, x, shape, attrs);
}

Tensor slice(const Tensor& x, int64_t dim, int64_t start, int64_t stop, int64_t step) {
  dim = wrap_dim("slice", dim, x);
  Dims starts;
  Dims stops;
  Dims steps;
  for (int next = 0; next <= dim; ++next) {
    starts.push_back(next == dim ? start : 0);
    stops.push_back(next == dim ? stop : x.shape()[next]);
    steps.push_back(next == dim ? step : 1);
  }
  return slice_block(x, starts, stops, steps);
}

std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t dim) {
  const int64_t extent = x.shape(wrap_dim("split", dim, x));
  if (size < 1) refuse("split: the size must be positive, but is {}", size);
  size = std::min(size, std::max<int64_t>(extent, 1));
  std::vector<Tensor> pieces;
  for (int64_t start = 0; start == 0 || start < extent; start += size) {
    pieces.push_back(slice(x, dim, start, start + size));
  }
  return pieces;
}

Tensor unfold(const Tensor& x, int64_t dim, int64_t size, int64_t step) {
  dim = wrap_dim("unfold", dim, x);
  if (has_blocks(x)) refuse_cut("unfold", x);
  if (x.rank() == FERRULE_MAX_RANK) refuse("unfold: {} has the most dimensions possible", x);
  if (size < 0 || size > x.shape(dim) || step < 1) {
    refuse("unfold: windows of size {} and step {} do not fit dimension {} of {}", size, step, dim,
           x);
  }
  Shape shape = x.shape();
  shape[dim] = (shape[dim] - size) / step + 1;
  shape.push_back(size);
  return run_view(kUnfold, x, shape, UnfoldAttrs{.dim = dim, .step = step});
}

}  // namespace ferrule
