#include "ferrule/dlpack.hpp"

#include <dlpack/dlpack.h>

#include "base/refuse.hpp"
#include "dispatch/context_state.hpp"
#include "tensor/state.hpp"

namespace ferrule {
namespace {

constexpr const char* kImport = "from_dlpack";
constexpr const char* kExport = "to_dlpack";

struct SharedType {
  DType dtype;
  uint8_t code;

  uint8_t bits() const { return static_cast<uint8_t>(8 * block_bytes(dtype)); }
};

/// kDLBool, which headers before 0.8 lack.
constexpr uint8_t kBoolCode = 6;

constexpr std::array<SharedType, 8> kSharedTypes{{
    {DType::f32, kDLFloat},
    {DType::f16, kDLFloat},
    {DType::bf16, kDLBfloat},
    {DType::i32, kDLInt},
    {DType::i8, kDLInt},
    {DType::u8, kDLUInt},
    {DType::i64, kDLInt},
    {DType::bool_, kBoolCode},
}};

DType imported_dtype(DLDataType type) {
  for (const SharedType& shared : kSharedTypes) {
    if (type.code == shared.code && type.bits == shared.bits() && type.lanes == 1) {
      return shared.dtype;
    }
  }
  // In the order of DLPack's codes.
  constexpr std::array kKinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string name = type.code < kKinds.size()
                               ? fmt::format("{}{}", kKinds[type.code], type.bits)
                               : fmt::format("code {}", type.code);
  refuse("{}: its dtype is {}{}; convert it to f32, f16, bf16, i64, i32, i8, u8 or bool first",
         kImport, name, type.lanes == 1 ? "" : fmt::format(" in {} lanes", type.lanes));
}

Shape imported_shape(const DLTensor& source) {
  if (source.ndim < 0 || source.ndim > FERRULE_MAX_RANK) {
    refuse("{}: it has {} dimensions, and the limit is {}", kImport, source.ndim, FERRULE_MAX_RANK);
  }
  if (source.ndim > 0 && source.shape == nullptr) refuse("{}: its shape is null", kImport);
  return blame(kImport, [&] {
    const Shape shape(std::span<const int64_t>(source.shape, source.ndim));
    shape.element_count();
    return shape;
  });
}

struct Layout {
  Dims strides;
  int64_t spanned_bytes = 0;
};

Layout imported_layout(const DLTensor& source, const detail::TensorSpec& spec) {
  Layout layout{.strides = detail::contiguous_strides(spec)};
  if (spec.shape.element_count() == 0) return layout;
  int64_t elements = 1;
  bool overflows = false;
  for (size_t dim = 0; dim < spec.shape.size(); ++dim) {
    // The stride of a single element means nothing, and producers put anything there.
    if (source.strides != nullptr && spec.shape[dim] > 1) layout.strides[dim] = source.strides[dim];
    if (layout.strides[dim] < 0) {
      refuse("{}: dimension {} has the negative stride {}; make a contiguous copy first", kImport,
             dim, layout.strides[dim]);
    }
    int64_t reach = 0;
    overflows = overflows ||
                __builtin_mul_overflow(spec.shape[dim] - 1, layout.strides[dim], &reach) ||
                __builtin_add_overflow(elements, reach, &elements);
  }
  if (overflows ||
      __builtin_mul_overflow(elements, block_bytes(spec.dtype), &layout.spanned_bytes)) {
    refuse("{}: the strides {} reach beyond any memory", kImport, layout.strides);
  }
  return layout;
}

void release_imported(DLManagedTensor* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}
using Imported = std::unique_ptr<DLManagedTensor, decltype(&release_imported)>;

struct Exported {
  /// Not the tensor itself, which a parameter may point at other storage.
  Tensor view;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  DLManagedTensor managed{};
};

}  // namespace

Tensor from_dlpack(const Context& context, DLManagedTensor* managed) {
  if (managed == nullptr) refuse("{}: the tensor is null", kImport);
  const DLTensor& source = managed->dl_tensor;
  if (source.device.device_type != kDLCPU) {
    refuse("{}: it is on a device of type {}, not the CPU; copy it to the CPU first", kImport,
           static_cast<int>(source.device.device_type));
  }
  const detail::TensorSpec spec{imported_shape(source), imported_dtype(source.dtype)};
  const Layout layout = imported_layout(source, spec);
  std::byte* start = nullptr;
  if (layout.spanned_bytes != 0) {
    if (source.data == nullptr) refuse("{}: its data is null", kImport);
    start = static_cast<std::byte*>(source.data) + source.byte_offset;
  }
  if (reinterpret_cast<uintptr_t>(start) % detail::alignment(spec.dtype) != 0) {
    refuse("{}: its data is not aligned to the {} bytes that {} needs; make a copy first", kImport,
           detail::alignment(spec.dtype), spec.dtype);
  }

  // It holds a null until the import can no longer fail.
  const auto owner = std::make_shared<Imported>(nullptr, release_imported);
  auto storage = detail::Handle<detail::Storage>::make(detail::Access::state(context).host_memory(),
                                                       layout.spanned_bytes, start, owner, false);
  Tensor tensor = detail::Access::make_tensor(context, spec, layout.strides, std::move(storage), 0);
  owner->reset(managed);
  return tensor;
}

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  const auto* type = std::ranges::find(kSharedTypes, tensor.dtype(), &SharedType::dtype);
  if (type == kSharedTypes.end()) refuse("{}: DLPack has no dtype for {}", kExport, tensor);
  detail::Storage& storage = detail::storage_of(tensor);
  if (!storage.memory().is_host()) {
    refuse("{}: {} is not in host memory; move it to a context on the CPU first", kExport, tensor);
  }
  const Shape& shape = tensor.shape();
  const Dims& strides = tensor.strides();
  auto exported = std::make_unique<Exported>(Exported{
      .view = detail::strided_view(tensor, shape, strides),
      .shape = {shape.begin(), shape.end()},
      .strides = {strides.begin(), strides.end()},
  });
  exported->managed = {
      // An export that copies nothing is no write, so tapes that saved the tensor stay valid.
      .dl_tensor = {.data = storage.is_read_only() || storage.is_shared()
                                ? tensor.mutable_data()
                                : const_cast<void*>(tensor.data()),
                    .device = {kDLCPU, 0},
                    .ndim = tensor.rank(),
                    .dtype = {type->code, type->bits(), 1},
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data(),
                    .byte_offset = 0},
      .manager_ctx = exported.get(),
      .deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  storage.mark_exported();
  return &exported.release()->managed;
}

}  // namespace ferrule
