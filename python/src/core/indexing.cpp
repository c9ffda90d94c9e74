// NumPy's indexing, composed of ops so that it has gradients and runs on every backend.
#include <fmt/format.h>

#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

struct NewAxis {};
struct Ellipsis {};
struct Range {
  Py_ssize_t start;
  Py_ssize_t stop;
  Py_ssize_t step;
};
/// A tensor holds integers, or is a mask over as many dimensions as it has.
using Entry = std::variant<int64_t, Range, Tensor, NewAxis, Ellipsis>;
using Index = std::vector<Entry>;

Entry entry_from(nb::handle item, const Context& context) {
  if (item.is_none()) return NewAxis();
  if (item.is(nb::ellipsis())) return Ellipsis();
  if (nb::isinstance<nb::slice>(item)) {
    Range range{};
    if (PySlice_Unpack(item.ptr(), &range.start, &range.stop, &range.step) != 0)
      throw nb::python_error();
    return range;
  }
  if (PyLong_CheckExact(item.ptr())) {
    const Py_ssize_t position = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return int64_t{position};
  }
  const bool is_empty = nb::isinstance<nb::list>(item) && nb::len(item) == 0;
  Tensor tensor = as_tensor(item, context, is_empty ? std::optional(DType::i32) : std::nullopt);
  if (!is_integer(tensor.dtype()) && (tensor.dtype() != DType::bool_ || tensor.rank() == 0)) {
    throw nb::index_error(
        "an index has integers, slices, `...`, None, or arrays of integers or bools");
  }
  // NumPy's own integers give views, as Python's do.
  if (tensor.rank() == 0 && !nb::isinstance<Tensor>(item)) return nb::cast<int64_t>(nb::int_(item));
  return tensor;
}

Index index_from(nb::handle key, const Context& context) {
  if (!nb::isinstance<nb::tuple>(key)) return {entry_from(key, context)};
  Index index;
  for (const nb::handle item : key) index.push_back(entry_from(item, context));
  return index;
}

int64_t dimensions_of(const Entry& entry) {
  if (const auto* tensor = std::get_if<Tensor>(&entry)) {
    return tensor->dtype() == DType::bool_ ? tensor->rank() : 1;
  }
  return std::holds_alternative<int64_t>(entry) || std::holds_alternative<Range>(entry) ? 1 : 0;
}

/// Those that `...` stands for.
int64_t spare_dimensions(const Shape& shape, const Index& index) {
  int64_t spare = shape.rank();
  for (const Entry& entry : index) spare -= dimensions_of(entry);
  return spare;
}

void check_position(int64_t position, int64_t extent) {
  if (position >= -extent && position < extent) return;
  throw nb::index_error(
      fmt::format("index {} is outside a dimension of {}", position, extent).c_str());
}

void check_broadcast(const Shape& a, const Shape& b) {
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const auto [low, high] = std::minmax({a[a.size() - back], b[b.size() - back]});
    if (low == high || low == 1 || high == 1) continue;
    throw nb::index_error(
        fmt::format("index arrays of {} and {} do not broadcast", to_string(a), to_string(b))
            .c_str());
  }
}

/// Applies an index from left to right. Arrays only note their dimensions, and are looked up last.
class Selection {
 public:
  Selection(const Tensor& x, const Index& index)
      : result_(x), spare_(spare_dimensions(x.shape(), index)) {
    if (spare_ < 0) throw nb::index_error(("too many indices for " + to_string(x)).c_str());
    const auto count = [&]<class Kind>(const Kind& /*kind*/) {
      return std::ranges::count_if(
          index, [](const Entry& entry) { return std::holds_alternative<Kind>(entry); });
    };
    if (count(Ellipsis()) > 1) throw nb::index_error("an index has one `...` at most");
    has_arrays_ = count(Tensor()) > 0;
    for (const Entry& entry : index) {
      std::visit([this](const auto& each) { apply(each); }, entry);
      ++place_;
    }
    if (has_arrays_) look_up();
  }

  const Tensor& result() const { return result_; }

 private:
  void apply(NewAxis /*entry*/) { result_ = unsqueeze(result_, dim_++); }
  void apply(Ellipsis /*entry*/) { dim_ += spare_; }

  void apply(int64_t position) {
    const int64_t extent = result_.shape(dim_);
    check_position(position, extent);
    const int64_t start = position < 0 ? position + extent : position;
    if (has_arrays_) return note(result_.context().from_data<int64_t>({}, {start}));
    result_ = squeeze(slice(result_, dim_, start, start + 1), dim_);
  }

  void apply(Range range) {
    const int64_t count =
        PySlice_AdjustIndices(result_.shape(dim_), &range.start, &range.stop, range.step);
    const int64_t last = range.start + (count - 1) * range.step;
    const int64_t step = count > 1 ? std::abs(range.step) : 1;
    result_ = count == 0 ? slice(result_, dim_, 0, 0)
                         : slice(result_, dim_, std::min(range.start, last),
                                 std::max(range.start, last) + 1, step);
    if (range.step < 0) result_ = flip(result_, {dim_});
    ++dim_;
  }

  void apply(const Tensor& array) {
    if (array.dtype() == DType::bool_) {
      for (int dim = 0; dim < array.rank(); ++dim) {
        if (array.shape(dim) == result_.shape(dim_ + dim)) continue;
        throw nb::index_error(fmt::format("the mask {} does not fit {} at dimension {}",
                                          to_string(array), to_string(result_), dim_)
                                  .c_str());
      }
      for (const Tensor& column : split(cast(nonzero(array), DType::i64), 1, 1))
        note(squeeze(column, 1));
      return;
    }
    const Tensor positions = cast(array, DType::i64);
    const int64_t extent = result_.shape(dim_);
    if (positions.element_count() > 0 && positions.context().holds_values()) {
      check_position(amin(positions).item<int64_t>(), extent);
      check_position(amax(positions).item<int64_t>(), extent);
    }
    note(where(positions < 0, positions + extent, positions));
  }

  void note(const Tensor& positions) {
    are_adjacent_ = are_adjacent_ && (indexed_.empty() || place_ <= last_place_ + 1);
    last_place_ = place_;
    if (offsets_.defined()) check_broadcast(offsets_.shape(), positions.shape());
    offsets_ = offsets_.defined() ? offsets_ * result_.shape(dim_) + positions : positions;
    indexed_.push_back(dim_++);
  }

  /// The arrays' shape takes their place, or comes first if anything stands between them.
  void look_up() {
    const int64_t at = are_adjacent_ ? indexed_[0] : 0;
    Dims order;
    Shape shape;
    for (int64_t dim = 0; dim < result_.rank(); ++dim) {
      if (dim == at) {
        for (const int64_t indexed : indexed_) order.push_back(indexed);
        for (const int64_t extent : offsets_.shape()) shape.push_back(extent);
      }
      if (std::ranges::count(indexed_, dim) != 0) continue;
      order.push_back(dim);
      shape.push_back(result_.shape(dim));
    }
    const Tensor joined = flatten(permute(result_, order), at, at + indexed_.rank() - 1);
    result_ =
        reshape(index_select(joined, reshape(offsets_, {offsets_.element_count()}), at), shape);
  }

  Tensor result_;
  int64_t spare_;
  int64_t dim_ = 0;
  bool has_arrays_ = false;
  /// The dimensions that arrays index, and the row-major offsets within them.
  Dims indexed_;
  Tensor offsets_;
  int64_t place_ = 0;
  int64_t last_place_ = 0;
  bool are_adjacent_ = true;
};

/// The place of what an index selects, if that is one block of neighbours.
std::optional<Block> block_of(const Shape& shape, const Index& index) {
  Block block{.start = shape, .stop = shape};
  for (int dim = 0; dim < shape.rank(); ++dim) block.start[dim] = 0;
  int64_t dim = 0;
  for (const Entry& entry : index) {
    if (std::holds_alternative<Tensor>(entry)) return {};
    if (std::holds_alternative<Ellipsis>(entry)) dim += spare_dimensions(shape, index);
    if (const auto* position = std::get_if<int64_t>(&entry)) {
      block.start[dim] = *position < 0 ? *position + shape[dim] : *position;
      block.stop[dim] = block.start[dim] + 1;
    } else if (const auto* given = std::get_if<Range>(&entry)) {
      if (given->step != 1) return {};
      Range range = *given;
      const int64_t count = PySlice_AdjustIndices(shape[dim], &range.start, &range.stop, 1);
      block.start[dim] = range.start;
      block.stop[dim] = range.start + count;
    }
    dim += dimensions_of(entry);
  }
  return block;
}

Tensor fitted(Tensor values, const Shape& shape) {
  while (values.rank() > shape.rank() && values.shape(0) == 1) values = squeeze(values, 0);
  return broadcast(values, shape);
}

/// It writes x itself, since a write through a view would hide from the tape what x depends on.
void assign(const Tensor& x, const Index& index, const Tensor& values) {
  const Shape selected = Selection(x, index).result().shape();
  if (const std::optional<Block> block = block_of(x.shape(), index)) {
    Shape shape;
    for (int dim = 0; dim < x.rank(); ++dim) shape.push_back(block->stop[dim] - block->start[dim]);
    return slice_write_in_place(x, reshape(fitted(values, selected), shape), block->start);
  }
  const int64_t count = x.element_count();
  const Tensor numbers = arange(x.context(), 0, static_cast<double>(count), 1, DType::i64);
  const Tensor targets = Selection(reshape(numbers, x.shape()), index).result();
  const Tensor written = reshape(fitted(values, selected), {targets.element_count()});
  // Each element comes from itself, or from the last value that is written to it.
  std::vector<int64_t> sources = numbers.to_vector<int64_t>();
  for (int64_t next = count; const int64_t target : targets.to_vector<int64_t>())
    sources[target] = next++;
  const Tensor both = concat({reshape(x, {count}), written});
  slice_write_in_place(
      x, reshape(index_select(both, x.context().from_data({count}, sources)), x.shape()));
}

int64_t length_of(const Tensor& x) {
  if (x.rank() == 0) throw nb::type_error("a tensor without dimensions has no length");
  return x.shape(0);
}

}  // namespace

void bind_indexing(TensorClass& tensor) {
  tensor
      .def(
          "__getitem__",
          [](const Tensor& self, nb::handle key) {
            const Index index = index_from(key, self.context());
            const Stoppable stoppable;
            return Tensor(Selection(self, index).result());
          },
          "key"_a.none())
      .def(
          "__setitem__",
          [](const Tensor& self, nb::handle key, const ArrayLike& given) {
            const Index index = index_from(key, self.context());
            const Tensor values = as_tensor(given, self.context(), self.dtype());
            const Stoppable stoppable;
            assign(self, index, values);
          },
          "key"_a.none(), "values"_a)
      .def("__len__", length_of)
      .def("__iter__", [](nb::pointer_and_handle<Tensor> self) {
        length_of(*self.p);
        return nb::steal<nb::typed<nb::iterator, Tensor>>(PySeqIter_New(self.h.ptr()));
      });
}

}  // namespace ferrule::python
