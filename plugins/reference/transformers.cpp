// Rotary positions and attention.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "blocks.hpp"
#include "kernels.hpp"

namespace reference::kernels {
namespace {

double score_of(const std::vector<float>& query, const std::vector<float>& key,
                const FerruleAttentionAttrs& attrs) {
  double product = 0;
  for (size_t i = 0; i < query.size(); ++i) product += double{query[i]} * key[i];
  const double score = round_to_f32(attrs.scale) * product;
  const double cap = round_to_f32(attrs.softcap);
  return cap == 0 ? score : cap * std::tanh(score / cap);
}

}  // namespace

void rope(const Call& call, const FerruleRopeAttrs& attrs) {
  const View input = call.input(0);
  const View output = call.output();
  const Line positions = call.input(1).row({});
  const Line frequencies = call.input(2).row({});
  const int64_t pairs = frequencies.size;
  for_each_line(input, 3, [&](const Coordinates& start) {
    const Line x = input.row(start);
    const Line y = output.row(start);
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const double angle = positions.read(start[2]) * frequencies.read(pair);
      const int64_t a = attrs.interleaved != 0 ? 2 * pair : pair;
      const int64_t b = attrs.interleaved != 0 ? a + 1 : a + pairs;
      y.write(a, x.read(a) * std::cos(angle) - x.read(b) * std::sin(angle));
      y.write(b, x.read(a) * std::sin(angle) + x.read(b) * std::cos(angle));
    }
    for (int64_t i = 2 * pairs; i < x.size; ++i) y.write(i, x.read(i));
  });
}

void attention(const Call& call, const FerruleAttentionAttrs& attrs) {
  const View q = call.input(0);
  const View k = call.input(1);
  const View v = call.input(2);
  const View output = call.output();
  std::vector<float> query;
  std::vector<float> row;
  for_each_line(output, 3, [&](const Coordinates& start) {
    const int64_t key_head = start[1] / (q.shape[1] / k.shape[1]);
    const int64_t end = attrs.causal != 0 ? k.shape[2] - q.shape[2] + start[2] + 1 : k.shape[2];
    const int64_t first = attrs.window != 0 ? std::max<int64_t>(end - attrs.window, 0) : 0;

    decode_line(q.row(start), query);
    std::vector<double> weights;
    for (int64_t key = first; key < end; ++key) {
      decode_line(k.row({start[0], key_head, key}), row);
      weights.push_back(score_of(query, row, attrs));
    }
    if (call.has_input(3)) {
      const Line mask = call.input(3).row(start);
      for (int64_t key = first; key < end; ++key) weights[key - first] += mask.read(key);
    }
    const Line y = output.row(start);
    const double largest = *std::ranges::max_element(weights);
    if (largest == -std::numeric_limits<double>::infinity()) {
      for (int64_t i = 0; i < y.size; ++i) y.write(i, 0);
      return;
    }
    for (double& weight : weights) weight = std::exp(weight - largest);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

    std::vector<double> mixed(v.shape[3]);
    for (int64_t key = first; key < end; ++key) {
      decode_line(v.row({start[0], key_head, key}), row);
      for (size_t i = 0; i < row.size(); ++i) mixed[i] += weights[key - first] * row[i];
    }
    for (int64_t i = 0; i < y.size; ++i) y.write(i, mixed[i] / total);
  });
}

}  // namespace reference::kernels
