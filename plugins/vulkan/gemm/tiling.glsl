// How a tiled product is cut up. It is `tiling` among the parameters of a shader that includes
// tiles.glsl, and tiling.hpp fills it.
struct Tiling {
  Address partial_sums;  // f32 [splits, batches, rows, columns], if there are several splits
  uint batches;
  uint rows;
  uint columns;
  uint depth;
  uint row_tiles;
  uint column_tiles;
  uint splits;
  uint split_depth;
  bool adds_splits;  // the second dispatch, in which a thread finishes one result
};
