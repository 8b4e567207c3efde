// A scan, a reduce or a select that is ready to launch.
#pragma once

#include <warpfold/device.h>
#include <warpfold/export.h>
#include <warpfold/options.h>
#include <warpfold/view.h>

#include <cstddef>
#include <memory>
#include <optional>

namespace warpfold {

namespace detail {
struct PlanState;
}  // namespace detail

// The rest of one launch. A plan keeps no pointer, so each array that was planned must be given.
// Numbers and a stream that are left out stay as planned. Set the fields by name, in order: later
// releases will add more.
struct LaunchOptions {
  View boundaries = unused;  // the offsets or begins of segments(), the flags, or the keys
  View ends = unused;
  Seed init = {};
  Views total = {};
  View count = unused;
  View indices = unused;
  Arguments parameters = {};
  Views tables = {};
  View length = unused;
  View unique_keys = unused;
  Views rejected = {};
  std::optional<Stream> stream = {};
  std::optional<Scratch> scratch = {};  // needed if the plan was made with some
};

// Made by Engine::plan_scan, plan_reduce and plan_select. Copies are cheap, may be launched from
// many threads at once, and keep working after the Engine is gone.
class WARPFOLD_API Plan {
 public:
  // Moving copies, so there is no empty Plan.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  // Every view must have the planned type, shape and strides. On the planned stream, in the planned
  // context, this compiles nothing, allocates no device memory and, unless offsets are to be
  // checked, never waits. Elsewhere it costs what a call of the Engine would. So does a launch that
  // is captured in a graph, and the first after a plan was made during a capture. An allocator
  // whose lifetime is kCall is called in each launch that needs scratch and brings none.
  void launch(const Views& inputs, const Views& outputs, const LaunchOptions& options = {}) const;

  // A template, so that `{}` means no options and never the null stream.
  template <std::convertible_to<Stream> Handle>
  void launch(const Views& inputs, const Views& outputs, Handle stream) const {
    launch(inputs, outputs, {.stream = std::optional<Stream>(std::in_place, stream)});
  }

  // The device memory that a launch needs beside its arrays.
  [[nodiscard]] std::size_t scratch_bytes() const noexcept;

 private:
  friend class Engine;
  explicit Plan(std::shared_ptr<const detail::PlanState> state);

  std::shared_ptr<const detail::PlanState> state_;
};

}  // namespace warpfold
