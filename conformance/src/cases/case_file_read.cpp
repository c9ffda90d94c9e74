#include <cmath>
#include <filesystem>
#include <set>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "cases/case_file_contents.hpp"
#include "cases/entries/entry.hpp"
#include "dispatch/op.hpp"
#include "ferrule/tape.hpp"
#include "samples/generator.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::conformance {
namespace {

constexpr size_t kMaxTensors = 1'024;
/// A call may take this much memory for each byte of its tensors, and the spare bytes besides: its
/// layouts may have gaps, and blocks grow when they are decoded.
constexpr uint64_t kMemoryPerByte = 16;
constexpr uint64_t kSpareBytes = uint64_t{1} << 30;
/// Far beyond any real call, and small enough that sums of offsets cannot overflow.
constexpr int64_t kMaxLayoutBytes = int64_t{1} << 40;

detail::TensorSpec buffer_for(const Context& context, const detail::TensorSpec& spec,
                              const Dims& strides, size_t byte_offset) {
  const detail::TensorState layout(context, spec, strides, {}, byte_offset);
  return {{static_cast<int64_t>(byte_offset + detail::spanned_bytes(layout))}, DType::u8};
}

Tensor view_of(const Tensor& buffer, const detail::TensorSpec& spec, const Dims& strides,
               size_t byte_offset) {
  return detail::Access::make_tensor(buffer.context(), spec, strides,
                                     detail::state_of(buffer).storage, byte_offset);
}

/// Returns the bytes that the layout spans, or a few more.
double check_layout(const std::string& name, const detail::TensorSpec& spec, const Dims& strides,
                    int64_t byte_offset) {
  bool valid = strides.size() == spec.shape.size() && byte_offset >= 0 &&
               byte_offset % detail::alignment(spec.dtype) == 0;
  auto reach = static_cast<double>(byte_offset) + static_cast<double>(block_bytes(spec.dtype));
  const Shape blocks = detail::shape_in_blocks(spec);
  for (size_t dim = 0; valid && dim < strides.size(); ++dim) {
    valid = strides[dim] >= 0 && strides[dim] <= kMaxLayoutBytes;
    reach += static_cast<double>(strides[dim]) * static_cast<double>(block_bytes(spec.dtype)) *
             static_cast<double>(std::max<int64_t>(blocks[dim] - 1, 0));
  }
  if (!valid || reach > static_cast<double>(kMaxLayoutBytes)) {
    refuse_case("{} is {}{}, which cannot have strides {} from byte {}", name, spec.dtype,
                spec.shape, strides, byte_offset);
  }
  return reach;
}

/// As laid_out, with these values. It takes no memory until it is read.
Tensor lazily_laid_out(const Tensor& values, const Dims& strides, size_t byte_offset) {
  const Context& context = values.context();
  const detail::TensorSpec& spec = detail::spec_of(values);
  const detail::TensorSpec buffer = buffer_for(context, spec, strides, byte_offset);
  const Tensor lazy = detail::deferred(context, buffer, [=] {
    Tensor bytes = detail::cleared(context, buffer);
    detail::copy_through_host(view_of(bytes, spec, strides, byte_offset), values);
    return bytes;
  });
  return view_of(lazy, spec, strides, byte_offset);
}

class CaseReader {
 public:
  CaseReader(const TensorFile& file, const Context& reference)
      : file_(file), reference_(reference) {}

  CaseContents read() {
    const std::string version = text("format_version", kCaseFormatVersion);
    if (version != kCaseFormatVersion) {
      refuse_case("its format version is {}, but this Ferrule reads version {}", in_quotes(version),
                  kCaseFormatVersion);
    }
    CaseContents contents{.path = file_.path(),
                          .op = text("op", ""),
                          .attributes = AttributeReader(text("attrs", "{}"))};
    if (contents.op.empty()) throw InvalidCase(R"(it is no case file: its metadata has no "op")");
    contents.memory_limit = memory_limit();
    contents.refused = either("error", "false", "true");
    is_slot_call_ = either("level", "op", "slot");
    if (find_slot(contents.op) == nullptr &&
        (is_slot_call_ || find_entry(contents.op) == nullptr)) {
      refuse_case("Ferrule has no {} {}", is_slot_call_ ? "slot" : "op", in_quotes(contents.op));
    }
    relative_tolerance_ = tolerance("rtol");
    absolute_tolerance_ = tolerance("atol");
    contents.lacking = lacking();
    if (!contents.lacking.empty()) return contents;

    read_tensors(contents);
    if (is_slot_call_) contents.sample = read_sample(contents);
    return contents;
  }

 private:
  std::string text(std::string_view key, std::string_view fallback) const {
    const auto found = file_.metadata().find(key);
    return found != file_.metadata().end() ? found->second : std::string(fallback);
  }

  bool either(std::string_view key, std::string_view off, std::string_view on) const {
    const std::string value = text(key, off);
    if (value == off || value == on) return value == on;
    refuse_case(R"(its "{}" is {}, not "{}" or "{}")", key, in_quotes(value), off, on);
  }

  double tolerance(std::string_view key) const {
    const std::string spelling = text(key, "0");
    const double value = parse_number<double>(spelling).value_or(-1);
    if (!std::isfinite(value) || value < 0) {
      refuse_case(R"(its "{}" is {}, not a finite number from 0 up)", key, in_quotes(spelling));
    }
    return value;
  }

  uint64_t memory_limit() const {
    if (file_.entries().size() > kMaxTensors) {
      refuse_case("it has {} tensors, and the limit is {}", file_.entries().size(), kMaxTensors);
    }
    uint64_t bytes = 0;
    for (const TensorFile::Entry& entry : file_.entries()) bytes += entry.stored_bytes;
    return kMemoryPerByte * bytes + kSpareBytes;
  }

  std::string lacking() const {
    for (const TensorFile::Entry& entry : file_.entries()) {
      if (!entry.load_stored && (!entry.dtype || to_string(*entry.dtype) != entry.stored_dtype)) {
        return fmt::format("{} has the dtype {}, which Ferrule lacks", in_quotes(entry.name),
                           in_quotes(entry.stored_dtype));
      }
    }
    return "";
  }

  /// Undefined if it is absent.
  Tensor take(const std::string& name) {
    if (!file_.contains(name)) return {};
    taken_.insert(name);
    return file_.stored_tensor(name);
  }

  Expectation within_tolerance(const Tensor& values) const {
    if (block_elements(values.dtype()) > 1) return {values};
    std::vector<double> bounds = values_of(values);
    for (double& bound : bounds) {
      bound =
          std::isfinite(bound) ? absolute_tolerance_ + relative_tolerance_ * std::abs(bound) : 0;
    }
    return {values, std::move(bounds)};
  }

  Expectation within_saved_bounds(const Tensor& values, size_t index) {
    const Tensor saved = take(fmt::format("bounds.{}", index));
    if (!saved.defined()) return {values};
    if (saved.dtype() != DType::u8 ||
        saved.shape() != Shape{values.element_count(), sizeof(double)}) {
      refuse_case("bounds.{} is {}, which does not suit {}", index, saved, values);
    }
    std::vector<double> bounds(values.element_count());
    saved.read_bytes(std::as_writable_bytes(std::span(bounds)));
    return {values, std::move(bounds)};
  }

  void read_tensors(CaseContents& contents) {
    for (size_t index = 0;; ++index) {
      const Tensor input = take(fmt::format("in.{}", index));
      if (!input.defined()) break;
      contents.inputs.push_back(input);
      const Tensor gradient = take(fmt::format("grad.{}", index));
      if (gradient.defined()) contents.gradients.emplace(index, within_tolerance(gradient));
    }
    for (size_t index = 0;; ++index) {
      const Tensor output = take(fmt::format("out.{}", index));
      if (!output.defined()) break;
      contents.outputs.push_back(is_slot_call_ ? within_saved_bounds(output, index)
                                               : within_tolerance(output));
    }
    contents.upstream = take("upstream");

    for (const TensorFile::Entry& entry : file_.entries()) {
      if (taken_.contains(entry.name)) continue;
      refuse_case("the tensor {} has no place in a case; in.N and out.N count from 0 with no gaps",
                  in_quotes(entry.name));
    }
    if (contents.outputs.empty() && !contents.refused) {
      throw InvalidCase(R"(it expects nothing: it needs the tensor out.0, or "error": "true")");
    }
    if (contents.upstream.defined() == contents.gradients.empty()) {
      throw InvalidCase("the tensors upstream and grad.N must come together");
    }
  }

  Sample read_sample(CaseContents& contents) const {
    AttributeReader layout(text("layout", "{}"), "layout");
    const detail::OpDefinition& op = *find_slot(contents.op);
    Sample sample{.op = &op,
                  .attrs = read_fields(op, contents.attributes),
                  .result = {layout.dims("result.shape"), layout.dtype("result.dtype")},
                  .in_place = layout.flag("in_place"),
                  .refused = contents.refused,
                  .differentiable = layout.flag("differentiable")};
    auto bytes = static_cast<double>(byte_size(sample.result.shape, sample.result.dtype));
    if (layout.has("result.strides")) {
      sample.result_strides = layout.dims("result.strides");
      bytes = std::max(bytes, check_layout("the result", sample.result, *sample.result_strides, 0));
    }
    if (sample.in_place && (contents.inputs.empty() || !op.elementwise)) {
      refuse_case("this call of {} cannot be in place", op.name);
    }
    for (const Tensor& values : contents.inputs) {
      const std::string name = fmt::format("in.{}", sample.inputs.size());
      const Dims strides = layout.dims(name + ".strides");
      const int64_t offset = layout.integer(name + ".offset");
      bytes += check_layout(name, detail::spec_of(values), strides, offset);
      sample.inputs.push_back(lazily_laid_out(values, strides, offset));
    }
    check_memory(contents, "its layout", bytes);
    contents.attributes.check_all_read();
    layout.check_all_read();
    check_result(sample);
    return sample;
  }

  /// Kernels trust the result's shape, so a wrong one would be blamed on the backend.
  void check_result(const Sample& sample) const {
    const detail::TensorSpec result = detail::infer(
        {*sample.op, sample.inputs, sample.attrs, &sample.result, &reference_, sample.in_place});
    if (result == sample.result) return;
    refuse_case("its layout is for the result {}{}, but the call gives {}{}", sample.result.dtype,
                sample.result.shape, result.dtype, result.shape);
  }

  const TensorFile& file_;
  const Context& reference_;
  std::set<std::string> taken_;
  bool is_slot_call_ = false;
  double relative_tolerance_ = 0;
  double absolute_tolerance_ = 0;
};

/// The dtype that says most about a case: a block type, or else that of the data.
std::string main_dtype(const CaseContents& contents) {
  for (const Tensor& input : contents.inputs) {
    if (block_elements(input.dtype()) > 1) return to_string(input.dtype());
  }
  const bool starts_with_data = contents.op != "where" && contents.op != "random";
  if (!contents.inputs.empty() && (starts_with_data || contents.outputs.empty())) {
    return to_string(contents.inputs[0].dtype());
  }
  return contents.outputs.empty() ? "other" : to_string(contents.outputs[0].values.dtype());
}

}  // namespace

void check_memory(const CaseContents& contents, std::string_view what, double bytes) {
  if (bytes <= static_cast<double>(contents.memory_limit)) return;
  refuse_case("{} needs {:.0f} bytes, and the limit for a file of its size is {}", what, bytes,
              contents.memory_limit);
}

const detail::OpDefinition* find_slot(std::string_view op) {
  for (uint32_t slot = 0; slot < FERRULE_OP_COUNT; ++slot) {
    if (detail::slot_definition(slot).name == op) return &detail::slot_definition(slot);
  }
  return nullptr;
}

detail::Attributes read_fields(const detail::OpDefinition& op, AttributeReader& attributes) {
#define FERRULE_ZEROED(name, NAME, Attrs) detail::Attributes(Attrs{}),
  static const std::array kZeroed{FERRULE_OPS(FERRULE_ZEROED)};
#undef FERRULE_ZEROED
  detail::Attributes result = kZeroed.at(op.slot);
  for (const detail::AttributeField& field : op.attributes) {
    if (!attributes.has(field.name)) continue;
    const auto store = [&](const auto& values) {
      if (values.size() != 1 && values.size() != field.count) {
        refuse_case(R"(the attribute "{}" has {} numbers, not {})", field.name, values.size(),
                    field.count);
      }
      for (size_t index = 0; index < field.count; ++index) {
        const auto value = values[index % values.size()];
        std::memcpy(result.data() + field.offset + index * sizeof(value), &value, sizeof(value));
      }
    };
    if (field.is_real) {
      store(attributes.reals(field.name));
    } else {
      store(attributes.dims(field.name));
    }
  }
  return result;
}

Tensor laid_out(const Context& context, const detail::TensorSpec& spec, const Dims& strides,
                size_t byte_offset) {
  const Tensor buffer = detail::cleared(context, buffer_for(context, spec, strides, byte_offset));
  return view_of(buffer, spec, strides, byte_offset);
}

Tensor copy_with_layout(const Tensor& tensor, const Context& context) {
  const detail::TensorState& state = detail::state_of(tensor);
  Tensor result = laid_out(context, state.spec, state.strides, state.byte_offset);
  detail::copy_through_host(result, tensor);
  return result;
}

CaseContents read_case(const std::string& path, const Context& reference) {
  const Tape::Pause pause;
  const TensorFile file = read_safetensors(reference, path);
  return blame(path, [&] { return CaseReader(file, reference).read(); });
}

std::vector<std::string> find_case_files(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    if (!fs::exists(path)) refuse("{}: there is no such file or folder", path);
    if (!fs::is_directory(path)) return {path};
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(path, fs::directory_options::follow_directory_symlink)) {
      if (!entry.is_directory() && ascii_lower(entry.path().extension().native()) == kCaseSuffix) {
        files.push_back(entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot list its case files: {}", path, error.code().message());
  }
  if (files.empty())
    refuse("{}: this folder holds no case files, which end in {}", path, kCaseSuffix);
  std::ranges::sort(files);
  return files;
}

Result describe_case_file(const std::string& path) {
  const CaseContents contents = read_case(path, open_reference());
  return {.op = contents.op, .dtype = main_dtype(contents)};
}

std::string describe_call_in(const std::string& path, const Context& reference) {
  const CaseContents contents = read_case(path, reference);
  if (contents.sample) return describe(*contents.sample);
  std::vector<std::string> inputs;
  inputs.reserve(contents.inputs.size());
  for (const Tensor& input : contents.inputs) {
    inputs.push_back(fmt::format("{} strides {}", input, input.strides()));
  }
  const Metadata metadata = read_safetensors(reference, path).metadata();
  return fmt::format("{}({}){}", contents.op, join(inputs),
                     metadata.contains("attrs") ? " with " + metadata.at("attrs") : "");
}

std::optional<Sample> saved_sample(const std::string& path, const Context& reference) {
  return read_case(path, reference).sample;
}

}  // namespace ferrule::conformance
