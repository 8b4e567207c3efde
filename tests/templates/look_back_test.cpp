#include "engine/run/engine_state.h"
#include "tests/support/cases.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

constexpr std::size_t kTile = kSmallTileBytes / 8;
constexpr Request kForward{.op = kAffine, .input = u64};
constexpr Request kBackward{.op = kAffine, .input = u64, .exclusive = true, .reverse = true};
constexpr Request kReduce{.is_scan = false, .op = kAffine, .input = u64};

TEST_CASE("tile counts around the first two levels") {
  const Engine small = small_tile_engine();
  std::vector<Case> cases;
  for (const std::size_t tiles :
       {2, 31, 32, 33, 34, 65, 127, 128, 129, 160, 161, 1024, 1025, 1057}) {
    for (const Request& request : {kForward, kBackward, kReduce}) {
      cases.push_back({request, tiles * kTile - tiles % 3, {}, &small});
    }
  }
  check_cases(cases);
}

TEST_CASE("the third level") {
  const Engine small = small_tile_engine();
  check_cases({{kForward, (32 * 1024 + 2) * kTile, {}, &small}});
}

TEST_CASE("rows of many tiles keep apart, with a short last one") {
  const Engine small = small_tile_engine();
  std::vector<Case> cases;
  for (Request request : {kForward, kBackward, kReduce}) {
    for (const std::size_t last : {std::size_t{1}, kTile, 33 * kTile + 1}) {
      request.block = 35 * kTile + 3;
      cases.push_back({request, 3 * static_cast<std::size_t>(request.block) + last, {}, &small});
    }
    request.block = 131 * kTile + 3;
    cases.push_back(
        {request, 2 * static_cast<std::size_t>(request.block) + 40 * kTile, {}, &small});
  }
  check_cases(cases);
}

TEST_CASE("any block order terminates, with few blocks resident or many") {
  for (const BlockOrder order :
       {BlockOrder::kReversed, BlockOrder::kShuffled, BlockOrder::kForward}) {
    for (const int resident : {1, 2, 40}) {
      const Engine small =
          small_tile_engine({.device = Device::emulator(),
                             .emulator = {static_cast<std::uint64_t>(resident), resident, order}});
      check_cases({{kForward, 100 * kTile, {}, &small},
                   {kBackward, 140 * kTile + 1, {.in_place = true}, &small},
                   {kReduce, 100 * kTile - 1, {}, &small}});
    }
  }
}

TEST_CASE("what earlier launches left in scratch is never read") {
  const Engine small = small_tile_engine();
  std::mt19937_64 random(3);
  check_cases({{kForward, 200 * kTile, {}, &small}});
  for (int launch = 0; launch < 40; ++launch) {
    // States of one and two words lay the same slots out differently.
    const Request request = launch % 3 == 0 ? Request{} : (launch % 3 == 1 ? kBackward : kReduce);
    const Values input = exact_input(request, 3 * kTile + random() % (190 * kTile), random);
    CHECK_NOTHROW(require_same(request, run(request, input, {}, small), reference(request, input)));
  }
  CHECK(small.stats().scratch_allocations == 1);
}

}  // namespace
}  // namespace warpfold::test
