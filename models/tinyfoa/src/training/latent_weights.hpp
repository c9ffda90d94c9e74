#pragma once

#include "base/scratch_file.hpp"
#include "training/timetable.hpp"

namespace ferrule::tinyfoa {

/// Some rows of one block. Tiles are updated one at a time, so a whole block's gradient never
/// exists, even on a backend that stores it.
struct Tile {
  int64_t index;
  int64_t block;
  Range rows;
  Range columns;
  Shape shape;
};

/// Gives a tile its first latent values.
using WeightSource = std::function<Tensor(const Tile&)>;

/// Uniform within 1 / sqrt(inputs * taps).
WeightSource random_weights(const Context& context, const Geometry& geometry, Seed seed);
/// The layer's own signs, with random magnitudes that keep its scale. With equal magnitudes, no
/// sign could change for many steps, and then many would at once.
WeightSource revived_weights(const BinaryLayer& layer, Seed seed);

/// A layer's latent weights, which keep its bits and its weight scale up to date.
class LatentWeights {
 public:
  LatentWeights(const BinaryLayer& layer, const Timetable& timetable, const Recipe& recipe,
                const WeightSource& source);

  const std::vector<Tile>& tiles() const { return tiles_; }
  /// The tile's values, to update in place. They stay in memory until release().
  LatentPart acquire(const Tile& tile);
  void release(const Tile& tile);
  /// The tile's values, without keeping them in memory.
  Tensor read(const Tile& tile) const;

  /// For each tile in turn, the sum of each row's magnitudes.
  const Tensor& magnitudes() const { return magnitudes_; }
  /// Call after changing the magnitudes.
  void update_scale() const;

 private:
  const BinaryLayer& layer_;
  Context context_;
  bool spills_;
  std::vector<Tile> tiles_;
  /// Undefined while a tile is in the scratch file.
  std::vector<Parameter> values_;
  std::vector<uint64_t> offsets_;
  std::vector<int64_t> first_magnitudes_;
  std::unique_ptr<ScratchFile> scratch_;
  Tensor magnitudes_;
};

}  // namespace ferrule::tinyfoa
