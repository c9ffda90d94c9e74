#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ferrule/storage_factory.hpp"
#include "ferrule/tensor.hpp"

#pragma GCC visibility push(default)
// Names and results follow PyTorch. Operands share one dtype and one context, and binary ops
// broadcast. A bad argument throws InputError.
namespace ferrule {

/// A tensor, a Parameter, or a number. A number takes the other operand's dtype, except that a
/// floating-point one makes an integer tensor f32.
class Operand {
 public:
  template <std::convertible_to<const Tensor&> T>
  Operand(const T& tensor) : tensor_(static_cast<const Tensor&>(tensor)), kind_(Kind::tensor) {}
  Operand(double number) : number_(number), kind_(Kind::real) {}
  template <std::integral T>
  Operand(T number) : number_(static_cast<double>(number)), kind_(Kind::integer) {}

  const Tensor* tensor() const { return kind_ == Kind::tensor ? &tensor_ : nullptr; }
  double number() const { return number_; }
  bool is_real() const { return kind_ == Kind::real; }

 private:
  enum class Kind { tensor, integer, real };

  Tensor tensor_;
  double number_ = 0;
  Kind kind_;
};

/// One number for every spatial dimension, or one each: `3` or `{3, 5}`.
class Extents {
 public:
  Extents(int64_t all) : values_{all} {}
  Extents(std::initializer_list<int64_t> each) : values_(each) {}
  Extents(const Dims& each) : values_(each) {}

  const Dims& values() const { return values_; }

 private:
  Dims values_;
};

// Elementwise. Bounds round to f32 for float tensors, and compare exactly with integers.

Tensor abs(const Tensor& x);
/// -1, 0 or 1, with no gradient.
Tensor sign(const Tensor& x);
Tensor clamp(const Tensor& x, double min, double max);
void clamp_in_place(const Tensor& x, double min, double max);
/// 1 where x < value and 0 elsewhere, in x's dtype.
Tensor lt(const Tensor& x, double value);
/// 1 where x >= value and 0 elsewhere, in x's dtype.
Tensor ge(const Tensor& x, double value);

// Arithmetic. Integers with integers wrap, and divide toward zero.

Tensor neg(const Tensor& x);
Tensor add(const Operand& a, const Operand& b);
Tensor sub(const Operand& a, const Operand& b);
Tensor mul(const Operand& a, const Operand& b);
Tensor div(const Operand& a, const Operand& b);
Tensor pow(const Operand& base, const Operand& exponent);
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
/// 1 where a == b and 0 elsewhere, in their dtype.
Tensor eq(const Operand& a, const Operand& b);
/// a where the condition, of any dtype, is not zero, and b elsewhere.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return sub(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return mul(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return div(a, b); }

// Compound assignment. As in PyTorch it writes x itself, so every view and copy of that handle
// changes, and the result must have x's shape and dtype.

Tensor operator+=(const Tensor& x, const Operand& other);
Tensor operator-=(const Tensor& x, const Operand& other);
Tensor operator*=(const Tensor& x, const Operand& other);
Tensor operator/=(const Tensor& x, const Operand& other);

// Comparisons. They give bool, and the operators `==`, `!=`, `<`, `<=`, `>` and `>=` stand for
// them. NaN is unequal to everything, and neither less nor greater.

Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);
Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);

inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

// Logic. An operand of any dtype is true where it is not zero, and the result is bool.

Tensor logical_not(const Tensor& x);
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_xor(const Tensor& a, const Tensor& b);
/// No dims means all of them.
Tensor any(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
Tensor all(const Tensor& x, const Dims& dims = {}, bool keepdim = false);

// Rounding. Integers stay as they are, and the gradient is zero.

Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

// Math

Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);

// Activations

enum class Gelu { exact, tanh };
struct XieluOptions {
  double alpha_p = 0.8;
  double alpha_n = 0.8;
  double beta = 0.5;
  double eps = -1e-6;
};

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
Tensor elu(const Tensor& x, double alpha = 1);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x, Gelu form = Gelu::exact);
/// beta * x + (x > 0 ? alpha_p * x * x : alpha_n * (expm1(min(x, eps)) - x))
Tensor xielu(const Tensor& x, const XieluOptions& options = {});
Tensor softmax(const Tensor& x, int64_t dim = -1);
Tensor log_softmax(const Tensor& x, int64_t dim = -1);

// Reductions. No dims means all of them.

struct VarOptions {
  bool keepdim = false;
  /// Is taken from the count before dividing by it.
  double correction = 1;
};

/// The sum of bool or of an 8-bit tensor is i32.
Tensor sum(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
Tensor mean(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
Tensor var(const Tensor& x, const Dims& dims = {}, const VarOptions& options = {});
Tensor amax(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
/// The i32 index of the first largest element along `dim`.
Tensor argmax(const Tensor& x, int64_t dim, bool keepdim = false);
Tensor amin(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
Tensor argmin(const Tensor& x, int64_t dim, bool keepdim = false);
/// The dtype is that of `sum`, here and in the two running totals.
Tensor prod(const Tensor& x, const Dims& dims = {}, bool keepdim = false);
Tensor cumsum(const Tensor& x, int64_t dim);
Tensor cumprod(const Tensor& x, int64_t dim);
Tensor logsumexp(const Tensor& x, const Dims& dims = {}, bool keepdim = false);

// Sorting. Equal elements keep their order, NaN is the largest, and indices are i32.

struct Sorted {
  Tensor values;
  Tensor indices;
};

Tensor argsort(const Tensor& x, int64_t dim = -1, bool descending = false);
Sorted sort(const Tensor& x, int64_t dim = -1, bool descending = false);
/// The k largest along `dim`, or the smallest, in order.
Sorted topk(const Tensor& x, int64_t k, int64_t dim = -1, bool largest = true);
/// [count, rank]: the position of each element that is not zero. It reads x, and so waits for it.
Tensor nonzero(const Tensor& x);

// Products

/// Batched and broadcast. A vector counts as a row on the left and a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b);
/// x [..., k] * weight [n, k]^T + bias [n]. With f32 x, the weight may be narrower or quantized.
/// A weight of bits means -1 and +1; x may then be bits too, which mean 0 and 1, and the result is
/// f32.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

// Spatial. Images are [batch, channels, height, width].

struct ConvOptions {
  Extents stride = 1;
  Extents padding = 0;
  Extents dilation = 1;
  int64_t groups = 1;
};

/// The weight is [out channels, in channels / groups, kernel...].
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});

struct ConvTransposeOptions {
  Extents stride = 1;
  Extents padding = 0;
  Extents output_padding = 0;
  Extents dilation = 1;
  int64_t groups = 1;
};

/// The weight is [in channels, out channels / groups, kernel...].
Tensor conv_transpose1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeOptions& options = {});
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeOptions& options = {});

struct WindowOptions {
  Extents stride = 1;
  Extents padding = 0;
  Extents dilation = 1;
};

/// A convolution with its own weights at each position. The weight is [out height, out width,
/// out channels, in channels, kernel height, kernel width], and the bias [out channels, out height,
/// out width].
Tensor locally_connected2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                           const WindowOptions& options = {});
/// Each window as a column: [batch, channels * kernel height * kernel width, windows].
Tensor im2col(const Tensor& x, const Extents& kernel, const WindowOptions& options = {});

struct PoolOptions {
  /// The kernel's size if not given.
  std::optional<Extents> stride;
  Extents padding = 0;
  /// For max pooling alone.
  Extents dilation = 1;
  bool ceil_mode = false;
  /// For average pooling alone.
  bool count_include_pad = true;
};

Tensor max_pool1d(const Tensor& x, const Extents& kernel, const PoolOptions& options = {});
Tensor avg_pool1d(const Tensor& x, const Extents& kernel, const PoolOptions& options = {});
Tensor max_pool2d(const Tensor& x, const Extents& kernel, const PoolOptions& options = {});
Tensor avg_pool2d(const Tensor& x, const Extents& kernel, const PoolOptions& options = {});

enum class Interpolation { nearest, bilinear };
struct UpsampleOptions {
  Interpolation mode = Interpolation::nearest;
  /// For bilinear alone.
  bool align_corners = false;
};

/// Multiplies the height and the width by their factors, rounding down.
Tensor upsample2d(const Tensor& x, const std::array<double, 2>& scale_factor,
                  const UpsampleOptions& options = {});
/// Pads the last two dimensions by {left, right, top, bottom}. A negative amount crops.
Tensor pad2d(const Tensor& x, const Extents& pad, double value = 0);

/// `edge` and `wrap` are PyTorch's "replicate" and "circular".
enum class PadMode { constant, reflect, edge, wrap };
struct PadOptions {
  PadMode mode = PadMode::constant;
  double value = 0;
};

/// A pair of amounts, before and after, for each padded dimension, starting from the last. A
/// negative amount crops.
Tensor pad(const Tensor& x, const std::vector<int64_t>& amounts, const PadOptions& options = {});

// Views share their input's storage. They cut bits and quantized rows at block boundaries only.

/// One extent may be -1. Copies if the strides allow no view.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x, int64_t first = 0, int64_t last = -1);
/// Removes a dimension, whose extent must be 1.
Tensor squeeze(const Tensor& x, int64_t dim);
Tensor unsqueeze(const Tensor& x, int64_t dim);
Tensor transpose(const Tensor& x, int64_t first = -2, int64_t second = -1);
Tensor permute(const Tensor& x, const Dims& dims);
Tensor broadcast(const Tensor& x, const Shape& shape);
/// As in Python, negative bounds count from the end, and bounds past the end are cut short.
Tensor slice(const Tensor& x, int64_t dim, int64_t start, int64_t stop, int64_t step = 1);
/// Slices the leading dimensions, one for each entry. No steps means 1.
Tensor slice_block(const Tensor& x, const Dims& start, const Dims& stop, const Dims& step = {});
/// Pieces of `size` along a dimension; the last may be shorter.
std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t dim = 0);
/// Sliding windows along `dim`, with the position in the window as a new last dimension.
Tensor unfold(const Tensor& x, int64_t dim, int64_t size, int64_t step);

// Movement

/// Into integers: toward zero and saturating. Into bool: whether it is not zero. Returns x itself
/// if it has that dtype.
Tensor cast(const Tensor& x, DType dtype);
/// A contiguous copy.
Tensor copy(const Tensor& x);
/// x itself if it is contiguous, and otherwise a copy.
Tensor contiguous(const Tensor& x);
void fill_in_place(const Tensor& x, double value);
/// From `start` up to `stop`, without it.
Tensor arange(const Context& context, double start, double stop, double step = 1,
              DType dtype = DType::f32);
Tensor concat(const std::vector<Tensor>& parts, int64_t dim = 0);
/// Joins tensors of one shape along a new dimension.
Tensor stack(const std::vector<Tensor>& parts, int64_t dim = 0);
/// Repeats x, with a count for each of the last dimensions.
Tensor tile(const Tensor& x, const Dims& counts);
Tensor flip(const Tensor& x, const Dims& dims);
/// A copy of x with `source`, of the same rank, written at `start`. Missing starts are 0.
Tensor slice_write(const Tensor& x, const Tensor& source, const Dims& start = {});
void slice_write_in_place(const Tensor& x, const Tensor& source, const Dims& start = {});
/// Indices are i32 or i64, and one out of range is an error.
Tensor gather(const Tensor& x, const Tensor& index, int64_t dim);
/// The slices at a list of indices. The rows of a quantized tensor stay quantized.
Tensor index_select(const Tensor& x, const Tensor& index, int64_t dim = 0);
/// A copy of x with each value added at its index along `dim`.
Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& values, int64_t dim);
/// Zeros each matrix above a diagonal; 0 is the main one.
Tensor tril(const Tensor& x, int64_t diagonal = 0);
/// Zeros each matrix below a diagonal.
Tensor triu(const Tensor& x, int64_t diagonal = 0);

// Normalization. The weight and the bias are optional.

/// Over the last dimensions, as many as the weight or the bias has, and otherwise the last one.
Tensor layer_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                  double eps = 1e-5);
/// The default `eps` is f32's epsilon.
Tensor rms_norm(const Tensor& x, const Tensor& weight = {}, double eps = 0x1p-23);
/// For each channel, which is dimension 1. Without a mean and a variance it uses the batch's own.
Tensor batch_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                  const Tensor& given_mean = {}, const Tensor& given_variance = {},
                  double eps = 1e-5);
/// For each sample of [batch, channels, ...], over each group of channels. The weight and the bias
/// are [channels].
Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
/// The same, with a group for each channel.
Tensor instance_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                     double eps = 1e-5);
/// Zeros each element with probability p, and divides the rest by 1 - p. Without a key from
/// random_key, it draws with the context's next seed.
Tensor dropout(const Tensor& x, double p, const Tensor& key = {});

// Transformers. Their tensors are [batch, heads, tokens, head size].

struct RopeOptions {
  /// A pair is two neighbours, and not one element from each half.
  bool interleaved = false;
};

/// Turns each pair of elements by i32 positions [tokens] times f32 frequencies [pairs].
Tensor rope(const Tensor& x, const Tensor& positions, const Tensor& frequencies,
            const RopeOptions& options = {});

struct AttentionOptions {
  /// The last query is aligned to the last key.
  bool causal = false;
  /// 1 / sqrt(head size) if not given.
  std::optional<double> scale;
  /// With `causal`, each query sees this many of the latest keys. 0: all of them.
  int64_t window = 0;
  /// Limits each score s to softcap * tanh(s / softcap). 0: no limit.
  double softcap = 0;
  /// Broadcast to [batch, heads, queries, keys]. A bool one is true where a query may see a key,
  /// and a float one is added to the scores. A query that may see no key gives zeros.
  Tensor mask;
};

/// Groups of query heads may share a key and value head. With f32 queries, the keys and values may
/// be f16 or bf16. The scores are never stored.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options = {});

// Randomness

/// The seed as a tensor, which a replay can replace.
Tensor random_key(const Context& context, Seed seed);
/// Elements `first_index` onward of the key's sequence, so a large tensor can be drawn in pieces.
Tensor random(const Tensor& key, const Shape& shape, const Distribution& distribution = {},
              DType dtype = DType::f32, int64_t first_index = 0);

// Training

struct CrossEntropyOptions {
  /// [classes]
  Tensor weight;
  double label_smoothing = 0;
};

struct BinaryCrossEntropyOptions {
  /// Both are broadcast to the logits.
  Tensor weight;
  Tensor pos_weight;
};

/// The mean loss of logits [batch, classes, ...] against i32 or i64 labels [batch, ...], of which
/// -100 is left out, or against probabilities that have the logits' shape.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);
Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options);
/// The mean loss of probabilities. Each logarithm is at least -100.
Tensor binary_cross_entropy(const Tensor& prediction, const Tensor& target,
                            const Tensor& weight = {});
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BinaryCrossEntropyOptions& options = {});
Tensor mse_loss(const Tensor& prediction, const Tensor& target);
/// sign(x) * mean(|x|). Its gradient is straight-through: upstream where |x| <= 1, and 0 elsewhere.
Tensor binarize(const Tensor& x);
/// One bit for each element, which is set where x > 0.
Tensor pack_bits(const Tensor& x);
/// Each clear bit becomes `zero`, and each set one `one`.
Tensor unpack_bits(const Tensor& bits, double zero = 0, double one = 1, DType dtype = DType::f32);

}  // namespace ferrule
#pragma GCC visibility pop
