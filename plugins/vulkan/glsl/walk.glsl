// See common/walk.hpp.
#ifndef WALK_GLSL
#define WALK_GLSL

struct Walk {
  uint count;
  uint inner_rank;
  uint extents[8];
  Stride strides[9][4];
};

// Moves each of an array of addresses to position `index`. A function would copy the Walk out of
// the parameters, into memory that is slow to index.
#define SEEK(addresses, walk, index)                                                 \
  {                                                                                  \
    uint rest_ = index;                                                              \
    for (uint dim_ = 0; dim_ < walk.inner_rank; ++dim_) {                            \
      const uint outer_ = rest_ / walk.extents[dim_];                                \
      const uint place_ = rest_ - outer_ * walk.extents[dim_];                       \
      [[unroll]] for (int i_ = 0; i_ < addresses.length(); ++i_) {                   \
        addresses[i_] = at(addresses[i_], place_, walk.strides[dim_][i_]);           \
      }                                                                              \
      rest_ = outer_;                                                                \
    }                                                                                \
    [[unroll]] for (int i_ = 0; i_ < addresses.length(); ++i_) {                     \
      addresses[i_] = at(addresses[i_], rest_, walk.strides[8][i_]);                 \
    }                                                                                \
  }

#endif
