// Extents and positions in up to three dimensions. The host includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

namespace exposed {

// x varies fastest.
struct Dim3 {
  u32 x;
  u32 y = 1;
  u32 z = 1;
};

}  // namespace exposed

constexpr u32 volume(Dim3 shape) { return shape.x * shape.y * shape.z; }

constexpr u32 index_of(Dim3 position, Dim3 shape) {
  const u32 plane = shape.z == 1 ? 0 : position.z;
  const u32 line = shape.y == 1 ? plane : position.y + shape.y * plane;
  return position.x + shape.x * line;
}

constexpr Dim3 position_of(u32 index, Dim3 shape) {
  return {index % shape.x, index / shape.x % shape.y, index / shape.x / shape.y};
}

}  // namespace warpfold::device
