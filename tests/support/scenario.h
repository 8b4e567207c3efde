// A scan or a reduce with any layouts, partition and options, checked against a serial model.
#pragma once

#include "engine/plan/planner.h"
#include "tests/support/arrays.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {

enum class Cut { kFlat, kAxes, kBlocks, kSegments, kFlags, kKeys };
enum class SeedKind { kNone, kHost, kOneOnDevice, kEachRowOnDevice };

struct Scenario {
  Request request;  // its `init` is not used
  Shape shape;
  Cut cut = Cut::kFlat;
  Shape axes = {};     // for the cuts after kAxes: one, or none
  Shape offsets = {};  // which also place the flags, and the changes of key
  DType offset_type = i32;
  SeedKind seed = SeedKind::kNone;
  bool gives_total = false;
  bool in_place = false;
  int unused_output = -1;
  // Two inputs, two outputs, and the flags. Those that are missing are row-major.
  std::array<Layout, 5> layouts = {};
  bool scatters_rows = false;  // the totals and the seeds are strided too
  Tiles tiles = Tiles::kUsual;
  bool portable = false;
  // `offsets` has those of each index into the axes before the one that is cut, end to end.
  bool is_batched = false;
  Shape ends = {};  // with them, `offsets` are begins
  std::optional<std::int64_t> length = {};
  bool zero_gaps = false;

  [[nodiscard]] std::string text() const;
};

// Its branches are what the planner chose.
detail::Schedule schedule_of(const Scenario& scenario);

// Throws at the first difference.
void run_scenario(const Scenario& scenario, std::uint64_t seed);

// The extents, offsets and block size vary with `sizes`, and all else with `recipe`. So scenarios
// of one recipe tend to share a kernel.
Scenario random_scenario(std::uint64_t recipe, std::uint64_t sizes);

// Cuts the middle axis of (batches, steps, columns), where the extents and offsets vary with
// `sizes`.
Scenario random_cut_scenario(std::uint64_t recipe, std::uint64_t sizes);

}  // namespace warpfold::test
