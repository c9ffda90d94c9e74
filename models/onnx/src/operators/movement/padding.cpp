#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// Sets the amounts of a dimension, in the order that pad() takes them.
void set_amounts(Ints& amounts, int64_t dim, int64_t before, int64_t after) {
  const size_t pair = amounts.size() - 2 * (dim + 1);
  amounts[pair] = before;
  amounts[pair + 1] = after;
}

Tensor padded(const Call& call) {
  const Tensor x = call[0];
  const Ints pads = call.ints(1);
  const Dims dims = call.has(3) ? wrap_axes(call.ints(3), x.rank()) : axes_from(0, x.rank());
  if (pads.size() != 2 * dims.size())
    refuse("it has {} pads for {} axes", pads.size(), dims.size());
  Ints amounts(2 * x.shape().size());
  for (size_t entry = 0; entry < dims.size(); ++entry) {
    set_amounts(amounts, dims[entry], pads[entry], pads[dims.size() + entry]);
  }
  const std::string mode = call.text("mode", "constant");
  if (mode != "constant") {
    return pad(x, amounts,
               {mode == "edge"   ? PadMode::edge
                : mode == "wrap" ? PadMode::wrap
                                 : PadMode::reflect});
  }
  if (!call.has(2) || call.shape(2).element_count() == 0) return pad(x, amounts);
  if (is_float(x.dtype()) && call.value(2).is_constant())
    return pad(x, amounts, {.value = call.real(2)});
  const Tensor is_inside = pad(uniform(call.context(), x.shape(), 1, DType::u8), amounts);
  return where(is_inside, pad(x, amounts), reshape(call[2], {}));
}

Tensor center_crop_pad(const Call& call) {
  const Tensor x = call[0];
  const Ints extents = call.ints(1);
  const Dims dims =
      call.has("axes") ? wrap_axes(call.ints("axes"), x.rank()) : axes_from(0, x.rank());
  if (extents.size() != dims.size())
    refuse("it has {} extents for {} axes", extents.size(), dims.size());
  Ints amounts(2 * x.shape().size());
  for (size_t entry = 0; entry < dims.size(); ++entry) {
    const int64_t added = checked("an extent", extents[entry], 0) - x.shape(dims[entry]);
    set_amounts(amounts, dims[entry], added / 2, added - added / 2);
  }
  return pad(x, amounts);
}

constexpr auto kPadding = std::to_array<Operator>({
    {"Pad", 11, "DSds", "mode=constant|reflect|edge|wrap", padded},
    {"CenterCropPad", 18, "DS", "axes", center_crop_pad},
});

}  // namespace

Operators padding_operators() { return kPadding; }

}  // namespace ferrule::onnx
