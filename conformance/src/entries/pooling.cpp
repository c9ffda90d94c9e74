#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

PoolOptions pool_options(Arguments& in) {
  PoolOptions options{.padding = in.dims("padding", {0}), .ceil_mode = in.flag("ceil_mode")};
  // PyTorch's default stride is null in some forms and an empty list in others.
  if (const Dims stride = in.dims("stride", {}); !stride.empty()) options.stride = stride;
  return options;
}

Tensor call_max_pool2d(Arguments& in) {
  PoolOptions options = pool_options(in);
  options.dilation = in.dims("dilation", {1});
  if (in.flag("return_indices")) throw InvalidCase("max_pool2d returns no indices");
  return max_pool2d(in[0], in.dims("kernel_size"), options);
}

Tensor call_avg_pool2d(Arguments& in) {
  PoolOptions options = pool_options(in);
  options.count_include_pad = in.flag("count_include_pad", true);
  if (in.has("divisor_override")) throw InvalidCase("avg_pool2d has no divisor_override");
  return avg_pool2d(in[0], in.dims("kernel_size"), options);
}

const EntryFamily kPooling{
    {"max_pool2d", call_max_pool2d},
    {"avg_pool2d", call_avg_pool2d},
};

}  // namespace
}  // namespace ferrule::conformance
