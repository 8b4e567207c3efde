#include "runtime/emulator/meetings.h"

#include <array>
#include <bit>
#include <map>

#include "runtime/emulator/scheduler.h"

namespace warpfold::runtime {
namespace {

using device::kWarpSize;
using device::u32;

// The places where the lanes of a warp meet. They are compared by address.
constexpr const char* kSyncWarp = "a sync of lanes";
constexpr const char* kShuffle = "a shuffle";
constexpr const char* kBallot = "a ballot";
constexpr const char* kClusterWait = "the cluster's barrier";

u32 lane_bit(const EmulatedThread& thread) { return 1U << thread.place.thread % kWarpSize; }

u32 meet_block(BlockBarrier EmulatedBlock::*which, const char* name, bool vote) {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  BlockBarrier& barrier = self.block->*which;
  barrier.votes += vote ? 1 : 0;
  if (++barrier.arrived == self.block->threads.size()) {
    for (EmulatedThread& thread : self.block->threads) {
      thread.word = barrier.votes;
      Scheduler::wake(thread);
    }
    barrier = {};
    self.fiber.suspend();
  } else {
    scheduler.wait_at(name);
  }
  return self.word;
}

u32 sync_block(bool vote) {
  if (Scheduler::active().current().block->is_forked) {
    Scheduler::active().fault("synced its block inside a region; use the region's own sync");
  }
  return meet_block(&EmulatedBlock::barrier, "sync_block", vote);
}

void sync_team(bool forks) {
  const u32 votes =
      meet_block(&EmulatedBlock::team_barrier, "the start or the end of a region", forks);
  Scheduler::active().current().block->is_forked = votes != 0;
}

// Calls `visit(thread, its lane)` on each of `lanes` in the warp that starts at thread `first`.
template <class Visitor>
void for_each_lane(EmulatedBlock& block, u32 first, u32 lanes, Visitor visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const auto lane = static_cast<u32>(std::countr_zero(lanes));
    visit(block.threads[first + lane], lane);
  }
}

// The last lane to arrive hands every lane the word that it asked for. A lane that waits with
// another mask is at an earlier meeting, and has not arrived at this one.
u32 meet_lanes(const char* name, u32 lanes, u32 word, u32 source) {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  if ((lanes & lane_bit(self)) == 0) scheduler.fault("used a group that it is not in");
  self.lanes = lanes;
  self.word = word;
  self.source = source;
  self.waits_at = name;
  const u32 first = self.place.thread / kWarpSize * kWarpSize;
  u32& meeting = self.block->meeting_lanes[first / kWarpSize];
  meeting |= lane_bit(self);

  bool is_complete = (meeting & lanes) == lanes;
  std::array<u32, kWarpSize> words{};
  u32 votes = 0;
  for_each_lane(*self.block, first, is_complete ? lanes : 0, [&](EmulatedThread& thread, u32 lane) {
    is_complete &= thread.lanes == lanes;
    words[lane] = thread.word;
    votes |= thread.word << lane;
  });
  if (is_complete) {
    meeting &= ~lanes;
    for_each_lane(*self.block, first, lanes, [&](EmulatedThread& thread, u32 /*lane*/) {
      if (thread.waits_at != name) scheduler.fault("met its warp at a different kind of barrier");
      thread.word = name == kBallot ? votes : words[thread.source];
      Scheduler::wake(thread);
    });
  }
  self.fiber.suspend();
  return self.word;
}

u32 active_lanes() {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  self.call_site = __builtin_return_address(0);
  if (self.block->converging.empty()) self.block->steps_while_converging = 0;
  self.block->converging.push_back(&self);
  scheduler.wait_at("a call for its active lanes");
  return self.word;
}

// A thread's nth arrival belongs to the nth phase, which ends when every thread has made it.
bool cluster_has_arrived(const EmulatedThread& thread) {
  const EmulatedCluster& cluster = *thread.block->cluster;
  const std::size_t threads = cluster.blocks.size() * thread.block->threads.size();
  return cluster.arrivals >= thread.cluster_arrivals * threads;
}

void cluster_arrive() {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  if (self.must_wait_for_cluster) scheduler.fault("arrived twice at its cluster with no wait");
  self.must_wait_for_cluster = true;
  ++self.cluster_arrivals;
  ++self.block->cluster->arrivals;
  if (cluster_has_arrived(self)) {
    for (EmulatedBlock* block : self.block->cluster->blocks) {
      for (EmulatedThread& thread : block->threads) {
        if (thread.waits_at == kClusterWait) Scheduler::wake(thread);
      }
    }
  }
  scheduler.yield();
}

void cluster_wait() {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  if (!self.must_wait_for_cluster) scheduler.fault("waited for its cluster with no arrival");
  self.must_wait_for_cluster = false;
  if (!cluster_has_arrived(self)) scheduler.wait_at(kClusterWait);
}

}  // namespace

// Lanes count as converged if they wait at one call when nothing else in the block can run. A
// thread that spins must not hold them for ever, so past a bound they go as they are.
void release_converged_lanes(EmulatedBlock& block) {
  constexpr std::size_t kPatience = 256;  // steps for each thread
  if (!block.runnable.empty() &&
      ++block.steps_while_converging < kPatience * block.threads.size()) {
    return;
  }
  std::map<std::pair<u32, const void*>, u32> groups;
  const auto lanes_of = [&](const EmulatedThread* thread) -> u32& {
    return groups[{thread->place.thread / kWarpSize, thread->call_site}];
  };
  for (const EmulatedThread* thread : block.converging) lanes_of(thread) |= lane_bit(*thread);
  for (EmulatedThread* thread : block.converging) {
    thread->word = lanes_of(thread);
    Scheduler::wake(*thread);
  }
  block.converging.clear();
}

void add_meeting_hooks(device::EmulatorHooks& hooks) {
  hooks.sync_block = sync_block;
  hooks.sync_team = sync_team;
  hooks.sync_lanes = [](u32 lanes) { meet_lanes(kSyncWarp, lanes, 0, 0); };
  hooks.shuffle = [](u32 lanes, u32 word, u32 lane) {
    return meet_lanes(kShuffle, lanes, word, lane);
  };
  hooks.ballot = [](u32 lanes, bool vote) { return meet_lanes(kBallot, lanes, vote ? 1 : 0, 0); };
  hooks.active_lanes = active_lanes;
  hooks.cluster_arrive = cluster_arrive;
  hooks.cluster_wait = cluster_wait;
}

}  // namespace warpfold::runtime
