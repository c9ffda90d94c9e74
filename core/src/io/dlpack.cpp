#include "ferrule/dlpack.hpp"

#include "base/dlpack.hpp"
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

template <class Managed>
Tensor imported(const Context& context, Managed* managed, bool read_only) {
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
  const auto release = [](Managed* owned) {
    if (owned->deleter != nullptr) owned->deleter(owned);
  };
  const auto owner = std::make_shared<std::unique_ptr<Managed, decltype(release)>>();
  auto storage = detail::Handle<detail::Storage>::make(
      detail::Access::state(context).host_memory(), layout.spanned_bytes, start, owner, read_only);
  // What we may only read, its owner may still write.
  storage->mark_exported();
  Tensor tensor = detail::Access::make_tensor(context, spec, layout.strides, std::move(storage), 0);
  owner->reset(managed);
  return tensor;
}

template <class Managed>
struct Exported {
  /// Not the tensor itself, which a parameter may point at other storage.
  Tensor view;
  /// Keeps read-only bytes after a write has given the view its own.
  std::shared_ptr<void> owner;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  Managed managed{};
};

template <class Managed>
Managed* exported(const Tensor& tensor, bool read_only) {
  const auto* type = std::ranges::find(kSharedTypes, tensor.dtype(), &SharedType::dtype);
  if (type == kSharedTypes.end()) refuse("{}: DLPack has no dtype for {}", kExport, tensor);
  detail::Storage& storage = detail::storage_of(tensor);
  if (!storage.memory().is_host()) {
    refuse("{}: {} is not in host memory; move it to a context on the CPU first", kExport, tensor);
  }
  const Shape& shape = tensor.shape();
  const Dims& strides = tensor.strides();
  auto shared = std::make_unique<Exported<Managed>>(Exported<Managed>{
      .view = detail::strided_view(tensor, shape, strides),
      .owner = read_only ? storage.owner() : nullptr,
      .shape = {shape.begin(), shape.end()},
      .strides = {strides.begin(), strides.end()},
  });
  // An export that copies nothing is no write, so tapes that saved the tensor stay valid.
  const bool copies = !read_only && (storage.is_read_only() || storage.is_shared());
  shared->managed.dl_tensor = {
      .data = copies ? tensor.mutable_data() : const_cast<void*>(tensor.data()),
      .device = {kDLCPU, 0},
      .ndim = tensor.rank(),
      .dtype = {type->code, type->bits(), 1},
      .shape = shared->shape.data(),
      .strides = shared->strides.data(),
      .byte_offset = 0};
  shared->managed.manager_ctx = shared.get();
  shared->managed.deleter = [](Managed* self) {
    delete static_cast<Exported<Managed>*>(self->manager_ctx);
  };
  if (!read_only) storage.mark_exported();
  return &shared.release()->managed;
}

}  // namespace

Tensor from_dlpack(const Context& context, DLManagedTensor* managed) {
  if (managed == nullptr) refuse("{}: the tensor is null", kImport);
  return imported(context, managed, false);
}

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  return exported<DLManagedTensor>(tensor, false);
}

Tensor from_versioned_dlpack(const Context& context, DLManagedTensorVersioned* managed) {
  if (managed == nullptr) refuse("{}: the tensor is null", kImport);
  if (managed->version.major != 1) {
    refuse("{}: it has DLPack {}.{}, and Ferrule reads version 1", kImport, managed->version.major,
           managed->version.minor);
  }
  return imported(context, managed, (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

DLManagedTensorVersioned* to_versioned_dlpack(const Tensor& tensor) {
  const bool read_only = detail::storage_of(tensor).is_read_only();
  auto* managed = exported<DLManagedTensorVersioned>(tensor, read_only);
  managed->version = {1, 0};
  managed->flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

}  // namespace ferrule
