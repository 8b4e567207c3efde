// All that a Call comes to on one kind of device. Only its Bindings are left to fill in.
#pragma once

#include <atomic>

#include "engine/compose/sequence.h"
#include "engine/plan/argument_layout.h"
#include "engine/plan/planner.h"

namespace warpfold::detail {

// A kernel's second argument.
struct OperandWords {
  using Bound = std::array<std::uint64_t, kMaxOperandWords>;

  void bind(const Call& call, const Bindings& bindings, Bound& bound) const;

  std::vector<std::uint64_t> fixed;
  std::vector<std::pair<std::uint16_t, std::uint16_t>> addresses =
      {};                                                      // a word, and the slot to add
  std::vector<std::pair<std::uint16_t, Number>> numbers = {};  // a first word, and its value
};

// One kernel of a call.
struct Stage {
  Blueprint kernel;
  OperandWords words = {};
  std::uint16_t slot =
      kNoSlot;  // of its offsets or a loop's status, which the first argument holds

  // Of an operator's kernel. The launch lacks its arguments.
  runtime::Launch launch = {};
  device::Arguments arguments = {};
  std::optional<std::size_t> signal = {};  // its port's, in bytes from the start of scratch

  // A program's launch depends on the context too, so it is left until then.
  GridOptions grid = {};
};

struct CallPlan {
  // `sequence` is the call's. This is a pure function, but for `kernels`.
  CallPlan(const Call& given, Sequence&& sequence, const runtime::DeviceProperties& on,
           const Tuning& tuning);

  Call call;
  runtime::DeviceProperties device;
  CallChecks checks;
  std::vector<Stage> stages;
  std::optional<Gather> gather;
  std::size_t array_bytes = 0;  // at the start of scratch
  std::size_t stage_bytes = 0;  // after those: the most that one of an operator's kernels needs

  // For each stage, once the engine has loaded it.
  mutable std::vector<std::atomic<runtime::LoadedKernel>> kernels;
};

using PlanHandle = std::shared_ptr<const CallPlan>;

// The device decides which instructions they use, but never which they are. Throws if the call is
// wrong.
std::vector<Blueprint> kernels_of(const Call& call, const Tuning& tuning = {});

}  // namespace warpfold::detail
