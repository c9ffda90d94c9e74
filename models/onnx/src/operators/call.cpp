#include "operators/call.hpp"

#include "graph/run.hpp"
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

template <class T>
const T& only(const std::vector<T>& values, std::string_view what) {
  if (values.size() != 1) refuse("{} must be one value of its type, not {}", what, values.size());
  return values[0];
}

}  // namespace

const Context& Call::host() const { return run_.program().host; }
int64_t Call::opset() const { return step_.opset; }
const std::string& Call::producer() const { return run_.program().description.producer; }
bool Call::has_values() const { return run_.has_values(); }

void Call::in(const Context& context, const std::function<void()>& work) const {
  context == host() && !has_values() ? nn::compute_values(work) : work();
}

size_t Call::input_count() const { return step_.inputs.size(); }
size_t Call::output_count() const { return step_.outputs.size(); }

bool Call::wants(size_t output) const {
  return output < output_count() && step_.outputs[output] != kAbsent;
}

const Value& Call::value(size_t input) const {
  return run_.at(input < input_count() ? step_.inputs[input] : kAbsent);
}

Tensor Call::operator[](size_t input) const {
  if (!has(input) && !step_.op->requires_input(input)) return {};
  const Tensor tensor = value(input).in(context_);
  return step_.op->use_of(input) == Use::real ? widened(tensor) : tensor;
}

Tensor Call::of_rank(size_t input, int rank) const {
  Tensor tensor = (*this)[input];
  if (tensor.defined() && tensor.rank() != rank) {
    refuse("input {} must have {} dimensions, but is {}", input, rank, tensor);
  }
  return tensor;
}

std::vector<Tensor> Call::tensors() const {
  std::vector<Tensor> all(input_count());
  for (size_t input = 0; input < all.size(); ++input) all[input] = (*this)[input];
  return all;
}

Tensor Call::indices(size_t input, int64_t extent) const {
  const Tensor& given = value(input).stored();
  if (!is_integer(given.dtype())) refuse("its indices must be integers, but are {}", given);
  const Tensor index = cast(given, DType::i32);
  // One that is out of range stays as it is, for the message.
  const Tensor wraps = lt(index, 0) * ge(index, -static_cast<double>(extent));
  return (index + wraps * extent).to(context_);
}

Tensor Call::readable(const Value& given) const {
  if (!has_values() && !given.is_in(host())) {
    refuse("a shape or a branch depends on values that the model computes, and planning has none");
  }
  return given.in(host());
}

Ints Call::ints_of(const Value& given) const {
  Ints values;
  nn::compute_values([&] { values = cast(readable(given), DType::i64).to_vector<int64_t>(); });
  return values;
}

Ints Call::ints(size_t input) const { return has(input) ? ints_of(value(input)) : Ints(); }

std::vector<float> Call::reals(size_t input) const {
  std::vector<float> values;
  if (!has(input)) return values;
  nn::compute_values([&] { values = cast(readable(value(input)), DType::f32).to_vector(); });
  return values;
}

int64_t Call::integer(size_t input) const { return only(ints(input), "a setting"); }
float Call::real(size_t input) const { return only(reals(input), "a setting"); }

Ints Call::ints_or_zeros(size_t input) const {
  if (has_values() || !has(input) || value(input).is_in(host())) return ints(input);
  return Ints(table_size(shape(input)));
}

Ints Call::ints(size_t input, std::string_view attribute) const {
  return has(input) ? ints(input) : ints(attribute);
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = step_.attributes.find(name);
  return found == step_.attributes.end() ? nullptr : found->second.get();
}

bool Call::has(std::string_view name) const { return find(name) != nullptr; }

int64_t Call::integer(std::string_view name, int64_t otherwise) const {
  return has(name) ? only(find(name)->integers, name) : otherwise;
}

bool Call::flag(std::string_view name, bool otherwise) const {
  return integer(name, otherwise ? 1 : 0) != 0;
}

double Call::real(std::string_view name, double otherwise) const {
  return has(name) ? only(find(name)->reals, name) : otherwise;
}

std::string Call::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? only(find(name)->texts, name) : std::string(otherwise);
}

Ints Call::ints(std::string_view name, Ints otherwise) const {
  if (has(name) && !find(name)->integers.empty()) return find(name)->integers;
  return otherwise;
}

std::vector<float> Call::reals(std::string_view name) const {
  return has(name) ? find(name)->reals : std::vector<float>();
}

std::vector<std::string> Call::texts(std::string_view name) const {
  return has(name) ? find(name)->texts : std::vector<std::string>();
}

DType Call::dtype(std::string_view name, DType otherwise) const {
  return dtype_for(integer(name, 0)).value_or(otherwise);
}

int64_t Call::axis(int rank, int64_t otherwise) const {
  return wrap_axis(integer("axis", otherwise), rank);
}

int64_t Call::table_size(const Shape& shape) const {
  const int64_t count = shape.element_count();
  if (count > run_.most_table_entries()) {
    refuse("it needs a table of {} entries, and the limit is {}", count, run_.most_table_entries());
  }
  return count;
}

Tensor Call::table(const Ints& positions) const {
  return context_.from_data({std::ssize(positions)},
                            std::vector<int32_t>(positions.begin(), positions.end()));
}

size_t Call::block_input_count(size_t block) const { return step_.blocks[block].inputs.size(); }
size_t Call::block_output_count(size_t block) const { return step_.blocks[block].outputs.size(); }

Tensor Call::none_of(size_t block, size_t output) const {
  const ValueInfo& declared = step_.blocks[block].declared[output];
  Shape shape{0};
  for (const Dimension& dimension : declared.shape.value_or(std::vector<Dimension>()))
    shape.push_back(dimension.extent.value_or(0));
  return host().zeros(shape, declared.dtype.value_or(DType::f32));
}

Values Call::run_block(size_t block, Values inputs) const {
  return run_.run(step_.blocks[block], std::move(inputs));
}

void Call::narrow(Values& outputs) const {
  if (input_count() == 0 || step_.op->use_of(0) != Use::real) return;
  const DType own = dtype(0);
  if (own == DType::f32 || !is_float(own)) return;
  for (Value& output : outputs) {
    if (output.defined() && output.dtype() == DType::f32) output = cast(output.stored(), own);
  }
}

}  // namespace ferrule::onnx
