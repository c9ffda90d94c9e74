// A Fourier transform is a product with a table of sines and cosines.
#include <numbers>

#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr int64_t kLongestTransform = 8192;

/// From [..., points, 1 or 2] to [..., frequencies, 2], or back if it is an inverse. Points past
/// the length are dropped, and missing ones are zeros.
Tensor fourier(const Call& call, const Tensor& x, int64_t length, bool is_inverse,
               bool is_one_sided) {
  checked("the transform's length", length, 1, kLongestTransform);
  const int64_t parts = checked("the last extent", x.shape(-1), 1, 2);
  const bool gives_reals = is_inverse && is_one_sided;
  const int64_t half = length / 2 + 1;
  const int64_t points = std::min(x.shape(-2), gives_reals ? half : length);
  const int64_t results = is_one_sided && !is_inverse ? half : length;
  const int64_t result_parts = gives_reals ? 1 : 2;
  std::vector<std::array<double, 2>> roots(length);
  for (int64_t step = 0; step < length; ++step) {
    const double angle =
        (is_inverse ? kTurn : -kTurn) * static_cast<double>(step) / static_cast<double>(length);
    roots[step] = {std::cos(angle), std::sin(angle)};
    // With exact quarter turns a real bin has no imaginary noise, whose sign would flip its phase.
    if (4 * step % length == 0)
      roots[step] = {std::round(roots[step][0]), std::round(roots[step][1])};
  }
  std::vector<float> table;
  table.reserve(points * parts * results * result_parts);
  for (int64_t point = 0; point < points; ++point) {
    // A frequency also stands for its mirror image, unless it is its own.
    const double copies = gives_reals && point != 0 && 2 * point != length ? 2 : 1;
    const double factor = is_inverse ? copies / static_cast<double>(length) : 1;
    for (int64_t part = 0; part < parts; ++part) {
      for (int64_t result = 0; result < results; ++result) {
        const auto [cosine, sine] = roots[point * result % length];
        table.push_back(static_cast<float>(factor * (part == 0 ? cosine : -sine)));
        if (!gives_reals) table.push_back(static_cast<float>(factor * (part == 0 ? sine : cosine)));
      }
    }
  }
  const Tensor y =
      matmul(flatten(slice(x, -2, 0, points), -2),
             call.context().from_data({points * parts, results * result_parts}, table));
  return reshape(y, joined(part_of(x.shape(), 0, x.rank() - 2), {results, result_parts}));
}

Tensor dft(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = call.has(2) ? wrap_axis(call.integer(2), x.rank())
                                   : call.axis(x.rank(), call.opset() >= 20 ? -2 : 1);
  if (axis == x.rank() - 1)
    refuse("the last dimension has the parts of a number, and cannot be its axis");
  const bool is_inverse = call.flag("inverse");
  const bool is_one_sided = call.flag("onesided");
  const int64_t extent = checked("an extent", x.shape(axis), 1);
  const int64_t length = call.has(1)                  ? call.integer(1)
                         : is_inverse && is_one_sided ? 2 * (extent - 1)
                                                      : extent;
  return transpose(fourier(call, transpose(x, axis, -2), length, is_inverse, is_one_sided), axis,
                   -2);
}

Tensor stft(const Call& call) {
  // PyTorch's older exporter leaves out the last dimension of a real signal.
  const Tensor x = call.shape(0).rank() == 2 ? unsqueeze(call[0], 2) : call.of_rank(0, 3);
  const Tensor window = call.of_rank(2, 1);
  const int64_t length = call.has(3)        ? call.integer(3)
                         : window.defined() ? window.shape(0)
                                            : x.shape(1);
  Tensor frames = unfold(x, 1, length, call.integer(1));
  if (window.defined()) frames = frames * window;
  return fourier(call, transpose(frames), length, false, call.flag("onesided", true));
}

/// a - b cos(t) + c cos(2t), over one turn.
Tensor cosine_window(const Call& call, double a, double b, double c) {
  std::vector<float> values(call.table_size({call.integer(0)}));
  const auto period =
      static_cast<double>(std::ssize(values) - (call.flag("periodic", true) ? 0 : 1));
  for (size_t index = 0; index < values.size(); ++index) {
    const double angle = kTurn * static_cast<double>(index) / period;
    values[index] = static_cast<float>(a - b * std::cos(angle) + c * std::cos(2 * angle));
  }
  return cast(call.context().from_data({std::ssize(values)}, values),
              call.dtype("output_datatype", DType::f32));
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
Tensor mel_weight_matrix(const Call& call) {
  const int64_t filters = checked("num_mel_bins", call.integer(0), 0);
  const int64_t length = checked("dft_length", call.integer(1), 1);
  const auto rate = static_cast<double>(checked("sample_rate", call.integer(2), 1));
  const double low = std::log1p(call.real(3) / 700.0);
  const double step = (std::log1p(call.real(4) / 700.0) - low) / static_cast<double>(filters + 2);
  const auto corner = [&](int64_t index) {
    const double hertz = 700 * std::expm1(low + step * static_cast<double>(index));
    return std::floor(static_cast<double>(length + 1) * hertz / rate);
  };
  const Shape shape{length / 2 + 1, filters};
  std::vector<float> weights(call.table_size(shape));
  for (int64_t filter = 0; filter < filters; ++filter) {
    const double peak = corner(filter + 1);
    const double rise = peak - corner(filter);
    const double fall = corner(filter + 2) - peak;
    for (int64_t bin = 0; bin < shape[0]; ++bin) {
      const double offset = static_cast<double>(bin) - peak;
      const double weight = offset == 0 ? 1 : 1 - std::abs(offset) / (offset < 0 ? rise : fall);
      weights[bin * filters + filter] = static_cast<float>(std::max(weight, 0.0));
    }
  }
  return cast(call.context().from_data(shape, weights), call.dtype("output_datatype", DType::f32));
}

constexpr std::string_view kWindowAttributes = "output_datatype=dtype periodic";

constexpr auto kSignal = std::to_array<Operator>({
    {"DFT", 17, "Fss", "axis inverse onesided", dft},
    {"STFT", 17, "FSfs", "onesided", stft},
    {"HannWindow", 17, "S", kWindowAttributes,
     [](const Call& call) { return cosine_window(call, 0.5, 0.5, 0); }},
    {"HammingWindow", 17, "S", kWindowAttributes,
     [](const Call& call) { return cosine_window(call, 25.0 / 46, 21.0 / 46, 0); }},
    {"BlackmanWindow", 17, "S", kWindowAttributes,
     [](const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }},
    {"MelWeightMatrix", 17, "SSSSS", "output_datatype=dtype", mel_weight_matrix},
});

}  // namespace

Operators signal_operators() { return kSignal; }

}  // namespace ferrule::onnx
