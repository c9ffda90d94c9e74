// Random numbers that depend on the key and the element's index alone.
#include <array>
#include <cmath>
#include <numbers>

#include "map.hpp"

namespace reference::kernels {
namespace {

using Words = std::array<uint32_t, 4>;

uint32_t low_half(uint64_t value) { return static_cast<uint32_t>(value); }
uint32_t high_half(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

/// Philox4x32-10, from Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
Words philox(Words counter, uint32_t key0, uint32_t key1) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t product0 = uint64_t{0xD2511F53} * counter[0];
    const uint64_t product1 = uint64_t{0xCD9E8D57} * counter[2];
    counter = {high_half(product1) ^ counter[1] ^ key0, low_half(product1),
               high_half(product0) ^ counter[3] ^ key1, low_half(product0)};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

double uniform(uint32_t word) { return (word >> 8) * 0x1p-24; }

/// The Box-Muller transform of the pair that holds word `lane`.
double normal(const Words& words, uint64_t lane) {
  const uint64_t first = lane - lane % 2;
  const double radius = std::sqrt(-2 * std::log(1 - uniform(words[first])));
  const double angle = 2 * std::numbers::pi * uniform(words[first + 1]);
  return radius * (lane == first ? std::cos(angle) : std::sin(angle));
}

}  // namespace

void random(const Call& call, const FerruleRandomAttrs& attrs) {
  const Line key_input = call.input().row({});
  Words key{};
  for (int i = 0; i < 4; ++i) key[i] = static_cast<uint32_t>(key_input.read_integer(i));

  auto next_index = static_cast<uint64_t>(attrs.first_index);
  map<0>(call, [&] {
    const uint64_t index = next_index++;
    const Words counter = {low_half(index / 4), high_half(index / 4), key[2], key[3]};
    const Words words = philox(counter, key[0], key[1]);
    const double draw = attrs.normal != 0 ? normal(words, index % 4) : uniform(words[index % 4]);
    return round_to_f32(attrs.offset + attrs.scale * draw);
  });
}

}  // namespace reference::kernels
