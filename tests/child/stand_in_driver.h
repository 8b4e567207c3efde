// The machine that the stand-in driver describes.
#pragma once

#include <cstdint>

namespace warpfold::test::stand_in {

inline constexpr int kMultiprocessors = 132;
inline constexpr int kGroupMultiprocessors = 11;  // a cluster must fit in one group
inline constexpr int kBlocksPerMultiprocessor = 2;

inline constexpr std::uintptr_t kGreenStream = 0x777;
inline constexpr int kGreenMultiprocessors = 16;

}  // namespace warpfold::test::stand_in
