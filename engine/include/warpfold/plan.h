// A scan or a reduce that is ready to launch.
#pragma once

#include <warpfold/device.h>
#include <warpfold/view.h>

#include <cstddef>
#include <memory>

namespace warpfold {

namespace detail {
struct Access;
struct PlanState;
}  // namespace detail

// Made by Engine::plan_scan and Engine::plan_reduce. Copies are cheap, may be launched from many
// threads at once, and keep working after the Engine is gone.
class Plan {
 public:
  // Moving copies, so there is no empty Plan.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  // The views must have the planned types and shapes. On the planned stream, in the planned
  // context, this compiles nothing, allocates nothing and never waits. Elsewhere it costs what a
  // call of the Engine would. So does a launch that is captured in a graph, and the first after a
  // plan was made during a capture.
  void launch(const View& input, const View& output, Stream stream) const;

  // On the stream that was in the plan's options.
  void launch(const View& input, const View& output) const;

  // The device memory that a launch needs beside its input and output.
  [[nodiscard]] std::size_t scratch_bytes() const noexcept;

 private:
  friend struct detail::Access;
  explicit Plan(std::shared_ptr<const detail::PlanState> state);

  std::shared_ptr<const detail::PlanState> state_;
};

}  // namespace warpfold
