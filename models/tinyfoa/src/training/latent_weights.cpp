#include "training/latent_weights.hpp"

#include <cmath>

namespace ferrule::tinyfoa {
namespace {

// A checkpoint stores tiles, so other sizes need another version of its format.

/// Larger tiles are faster, and cost little where Adam's state for the whole layer is kept anyway.
int64_t tile_weights(const Recipe& recipe) {
  return int64_t{1} << (recipe.schedule == Schedule::freeze ? 19 : 17);
}

// A locally connected product is slow on few output channels.
constexpr int64_t kMinTileRows = 32;

Tensor draw(const Context& context, const Tile& tile, Seed seed, double low, double high) {
  // The context's own streams stay below 2^32.
  seed.stream += static_cast<uint64_t>(tile.index + 1) << 32;
  return context.random(tile.shape, Distribution::uniform(low, high), seed);
}

/// Visits a contiguous tensor in small pieces, each with a buffer of its size.
void for_each_piece(
    const Tensor& tensor, uint64_t offset,
    const std::function<void(const Tensor&, uint64_t, std::span<std::byte>)>& visit) {
  constexpr int64_t kPieceElements = 16384;
  std::vector<std::byte> buffer;
  for (const Tensor& piece : split(flatten(tensor), kPieceElements)) {
    buffer.resize(piece.byte_size());
    visit(piece, offset, buffer);
    offset += buffer.size();
  }
}

}  // namespace

WeightSource random_weights(const Context& context, const Geometry& geometry, Seed seed) {
  const double bound = 1 / std::sqrt(static_cast<double>(geometry.inputs * geometry.taps));
  return [=](const Tile& tile) { return draw(context, tile, seed, -bound, bound); };
}

WeightSource revived_weights(const BinaryLayer& layer, Seed seed) {
  return [&layer, seed](const Tile& tile) {
    const Tensor& scale = layer.weight_scale();
    // The lower end is above 0, which would lose a positive sign.
    const Tensor magnitudes = draw(scale.context(), tile, seed, 0.001, 1.999) * scale;
    return clamp(layer.signs(tile.rows, tile.columns) * magnitudes, -1, 1);
  };
}

LatentWeights::LatentWeights(const BinaryLayer& layer, const Timetable& timetable,
                             const Recipe& recipe, const WeightSource& source)
    : layer_(layer), context_(layer.bias().value().context()), spills_(recipe.spills) {
  const Geometry& geometry = layer.geometry();
  uint64_t offset = 0;
  int64_t row_count = 0;
  for (int64_t block = 0; block < timetable.block_count(); ++block) {
    const Range rows = timetable.rows(block);
    const Range columns = timetable.columns(block);
    const int64_t row_weights = geometry.block_shape({0, 1}, columns).element_count();
    const int64_t height =
        std::max(kMinTileRows, tile_weights(recipe) / row_weights / kMinTileRows * kMinTileRows);
    for (int64_t start = rows.start; start < rows.stop; start += height) {
      const Range part{start, std::min(start + height, rows.stop)};
      tiles_.push_back(
          {std::ssize(tiles_), block, part, columns, geometry.block_shape(part, columns)});
      offsets_.push_back(offset);
      offset += byte_size(tiles_.back().shape, DType::f32);
      first_magnitudes_.push_back(row_count);
      row_count += part.size();
    }
  }
  if (spills_ && context_.holds_values()) scratch_ = std::make_unique<ScratchFile>(recipe.scratch);

  values_.resize(tiles_.size());
  magnitudes_ = context_.zeros({row_count});
  for (const Tile& tile : tiles_) {
    values_[tile.index] = Parameter(source(tile));
    layer.repack(acquire(tile));
    release(tile);
  }
  update_scale();
}

LatentPart LatentWeights::acquire(const Tile& tile) {
  Parameter& value = values_[tile.index];
  if (!value.defined()) value = Parameter(read(tile));
  const int64_t first = first_magnitudes_[tile.index];
  return {tile.rows, tile.columns, value, slice(magnitudes_, 0, first, first + tile.rows.size())};
}

void LatentWeights::release(const Tile& tile) {
  Parameter& value = values_[tile.index];
  if (!spills_ || !value.defined()) return;
  if (scratch_) {
    for_each_piece(value, offsets_[tile.index],
                   [&](const Tensor& piece, uint64_t offset, std::span<std::byte> buffer) {
                     piece.read_bytes(buffer);
                     scratch_->write(offset, buffer);
                   });
  }
  value = Parameter();
}

Tensor LatentWeights::read(const Tile& tile) const {
  if (values_[tile.index].defined()) return values_[tile.index];
  Tensor value = context_.zeros(tile.shape);
  if (scratch_) {
    for_each_piece(value, offsets_[tile.index],
                   [&](const Tensor& piece, uint64_t offset, std::span<std::byte> buffer) {
                     scratch_->read(offset, buffer);
                     piece.write_bytes(buffer);
                   });
  }
  return value;
}

void LatentWeights::update_scale() const {
  const auto count = static_cast<double>(layer_.geometry().weight_count());
  layer_.weight_scale().assign(sum(magnitudes_) / count);
}

}  // namespace ferrule::tinyfoa
