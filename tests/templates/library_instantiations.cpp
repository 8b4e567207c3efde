// Instantiates the device library and the loop's kernel, in the shape of a generated stub.
#define WF_FEATURE_LEVEL 90
#define WF_BLOCK_SHAPE 96, 1, 1
#define WF_GRID kCooperative
#define WF_CLUSTER_BLOCKS 2
#include "kernels/loop.cuh"
#include "kernels/own_kernel.cuh"

namespace warpfold::device {
namespace {

using SampleWords = Operands<8>;

struct SampleSum {
  using State = f64;
  static constexpr bool kScans = true;
  static constexpr u32 kOffset = 0;
  static constexpr u32 kInputs = 1;
  static constexpr bool kTakesIndex = false;
  [[nodiscard]] State identity() const { return 0; }
  [[nodiscard]] State combine(State l, State r) const { return l + r; }
  [[nodiscard]] State item(f32 x) const { return argument_as<f64>(x); }
  [[nodiscard]] f64 result(State state) const { return state; }

  const SampleWords& operands;
};

struct SamplePart {
  using Votes = List<VoteNumber<0>>;
  using Feeds = List<SampleSum>;

  template <class Runner>
  static bool run(Runner& loop) {
    const auto sum = loop.template reduction<SampleSum, true>();
    const auto vote = loop.template vote<0, true>();
    sum.add(loop.state());
    vote.vote(sum.prefix() < sum.total());
    return vote.any();
  }
};

struct SampleLoop {
  using State = f32;
  using Reductions = List<SampleSum>;
  using Scans = Reductions;
  using Before = SamplePart;
  using Steps = List<SamplePart>;
  using Condition = SamplePart;
  using After = SamplePart;
  using Words = SampleWords;
  static constexpr bool kConditionIsUniform = false;
  static constexpr u32 kVotes = 1;
  static constexpr u32 kTotalsBytes = 16;
  static constexpr u32 kKeptBytes = 32;
};

template <class Threads>
i32 use_group(const Threads& group, i32 value) {
  group.wait(group.arrive());
  for (const i64 index : group.chunk(9)) value += group.all(index > 3);
  return group.reduce(value, ops::sum) + group.inclusive_scan(value, ops::max) +
         group.exclusive_scan(value, ops::bit_or, 1);
}

void use_library(const Array<i32, 2, false>& x,
                 const Array<Stored<Format::kF16, f32>, 1, true>& y) {
  x[0] = use_group(this_tile<8>(), 1) + use_group(split(coalesced_lanes(), true), 2);
  x(1, 1) = use_group(this_block(), 3) + use_group(this_cluster(), 4) + use_group(this_grid(), 5);
  y[0] += on_items::maximum(y[1], on_items::lowest<ItemOf<decltype(y)>>());
  copy_async(this_block(), dynamic_shared<ItemOf<decltype(y)>>(), y.data(), y.size());
  wait_copies(this_block());
  atomic_min(&WF_SHARED(f32), 1);
  atomic_xor(&x[0], atomic_exchange(&x[1], atomic_sub(&x[2], 1)));
  fork_join([&](const Region& serial) {
    x[0] = serial.parallel(9, [](const Region& team) { return use_group(team, 6); });
  });
  x[1] = simd(4, [](const CoalescedGroup& lanes) { return lanes.ballot(true); });
}

}  // namespace

WF_KERNEL(kBlockThreads, 1) void library(ProgramArguments arguments, SampleWords operands) {
  LoopRunner<SampleLoop>::run(arguments, operands);
  own_kernel(arguments.scratch, [&] {
    use_library({"x", operands.address<i32, 0>(), operands.word + 1},
                {"y", operands.address<Stored<Format::kF16, f32>, 1>(), operands.word + 2});
  });
}
WF_EXPORT_KERNEL(library)

}  // namespace warpfold::device
