#include "ferrule/nn.hpp"

namespace ferrule::nn::init {
namespace {

Initializer drawn_from(const Distribution& distribution) {
  return [=](const Context& context, const Shape& shape, Seed seed) {
    return context.random(shape, distribution, seed);
  };
}

}  // namespace

Initializer constant(double value) {
  return [=](const Context& context, const Shape& shape, Seed /*seed*/) {
    return context.full(shape, value);
  };
}

Initializer uniform(double low, double high) {
  return drawn_from(Distribution::uniform(low, high));
}

Initializer normal(double mean, double deviation) {
  return drawn_from(Distribution::normal(mean, deviation));
}

}  // namespace ferrule::nn::init
