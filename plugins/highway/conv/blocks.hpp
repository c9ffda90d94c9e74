// How direct and depthwise convolutions cut images into blocks that fit their scratch.
#pragma once

#include "conv/im2col.hpp"

namespace ferrule::highway {

/// Consecutive channels of one image.
struct Planes {
  int64_t size() const { return height * width; }
  Planes from(int64_t channel) const {
    return {data + channel * size(), channels - channel, height, width};
  }

  float* data;
  int64_t channels;
  int64_t height;
  int64_t width;
};

struct Area {
  int64_t size() const { return rows.count * columns.count; }

  Range rows;
  Range columns;
};

/// The length of the fewest equal parts of `count` that are at most `most`, a multiple of `step`.
constexpr int64_t part_length(int64_t count, int64_t most, int64_t step = 1) {
  const int64_t longest = std::max<int64_t>(most / step, 1) * step;
  return round_up(divide_up(count, divide_up(count, longest)), step);
}

/// Into how many parts to cut `channels` so that the threads stay busy. Each makes `tasks` tasks.
inline int64_t even_parts(const FerruleContext& context, int64_t tasks, int64_t channels) {
  int64_t parts = 1;
  const int64_t threads = thread_count(context);
  while (tasks * parts % threads != 0 && tasks * parts < 6 * threads &&
         channels / (parts + 1) >= 16) {
    ++parts;
  }
  return parts;
}

/// The same area of several images. Its elements are numbered in row-major order.
struct ImageBlock {
  int64_t size() const { return images.count * area.size(); }

  Range images;
  Area area;
};

/// Cuts images into blocks of about equal size, and of at most `most` elements.
struct Tiling {
  Tiling(int64_t image_count, int64_t height, int64_t width, int64_t most)
      : all{{0, image_count}, {{0, height}, {0, width}}},
        // A flat block has a large margin, and a narrow one reads short pieces of memory.
        columns(part_length(width, std::min(most, std::max(32 + most / 8, most / height)))),
        rows(part_length(height, most / columns)),
        images(part_length(image_count, most / all.area.size())) {}

  int64_t across() const { return divide_up(all.area.columns.count, columns); }
  int64_t down() const { return divide_up(all.area.rows.count, rows); }
  int64_t count() const { return divide_up(all.images.count, images) * down() * across(); }
  ImageBlock largest() const { return {{0, images}, {{0, rows}, {0, columns}}}; }
  ImageBlock block(int64_t index) const {
    return {all.images.from(index / across() / down() * images, images),
            {all.area.rows.from(index / across() % down() * rows, rows),
             all.area.columns.from(index % across() * columns, columns)}};
  }

  ImageBlock all;
  int64_t columns;
  int64_t rows;
  int64_t images;
};

/// One axis, seen from the result: y, or x going backward. Ranges start and end at multiples of
/// `phases`, and then all read their sources with the same offsets.
struct ResultAxis {
  ResultAxis(const WindowAxis& axis, bool is_backward)
      : window(axis),
        backward(is_backward),
        extent(backward ? axis.extent : axis.positions),
        phases(backward ? axis.stride : 1),
        source_step(backward ? 1 : axis.stride) {}

  /// The coordinates in the source that `range` depends on.
  Range source_of(Range range) const {
    if (!backward) {
      return {window.origin + range.begin * window.stride,
              (range.count - 1) * window.stride + window.span()};
    }
    // Adding a multiple of the stride keeps the dividend positive.
    const int64_t reach = window.span() - 1;
    const int64_t first =
        divide_up(range.begin - window.origin + reach * (phases - 1), phases) - reach;
    return {first, (range.end() - 1 - window.origin) / phases + 1 - first};
  }

  /// Where in a range's source a tap of its element `phase` reads, or -1 if it does not.
  int64_t offset(int64_t phase, int64_t tap) const {
    if (!backward) return tap * window.tap_step;
    const int64_t distance = phase - window.origin - tap * window.tap_step;
    return distance % phases == 0 ? distance / phases - source_of({0, phases}).begin : -1;
  }

  WindowAxis window;
  bool backward;
  int64_t extent;
  int64_t phases;  ///< Every so many results use the same taps.
  int64_t source_step;
};

/// The taps that reach one phase of the results.
struct PhaseTaps {
  static constexpr int64_t kMost = 128;
  static constexpr int64_t kMostStride = 4;

  /// Whether the window is small enough for this table, and for a block to have a small margin.
  static bool suits(const WindowAxis& down, const WindowAxis& across) {
    return std::max(down.span(), across.span()) <= 32 && down.taps * across.taps <= kMost &&
           std::max(down.stride, across.stride) <= kMostStride;
  }

  /// `pitch` is the width of the block's source.
  PhaseTaps(const ResultAxis& down, int64_t phase_y, const ResultAxis& across, int64_t phase_x,
            int64_t pitch) {
    for (int64_t tap_y = 0; tap_y < down.window.taps; ++tap_y) {
      const int64_t row = down.offset(phase_y, tap_y);
      for (int64_t tap_x = 0; row >= 0 && tap_x < across.window.taps; ++tap_x) {
        const int64_t column = across.offset(phase_x, tap_x);
        if (column < 0) continue;
        pixels[count] = row * pitch + column;
        indices[count++] = tap_y * across.window.taps + tap_x;
      }
    }
  }

  int64_t count = 0;
  int64_t pixels[kMost];   ///< In the source, for the phase's first result.
  int64_t indices[kMost];  ///< In the window.
};

}  // namespace ferrule::highway
