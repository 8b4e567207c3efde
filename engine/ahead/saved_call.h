// A call of any kind, checked and kept, whose kernel is wanted ahead of time.
#pragma once

#include <warpfold/error.h>

#include <memory>
#include <optional>

#include "engine/planner/tuning.h"
#include "engine/problem/request.h"
#include "engine/programs/program_request.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// Safe to use from many threads.
class SavedCall {
 public:
  virtual ~SavedCall() = default;

  [[nodiscard]] virtual Stream stream() const = 0;

  // Nothing if the call would launch nothing. It needs no device.
  [[nodiscard]] virtual std::optional<runtime::KernelSource> source(int architecture, bool portable,
                                                                    const Tuning& tuning) const = 0;

  // See rethrow_explained.
  [[noreturn]] virtual void rethrow(const Error& error) const = 0;

  // Gives the engine the kernel, which the call must have. It does not use the stream, whose
  // meaning may depend on the thread.
  virtual void load(EngineState& engine, const runtime::Queue& queue) const = 0;

  // Does all that the call would, bar the launch.
  virtual void prepare(EngineState& engine) const = 0;
};

// These throw if the call is wrong in a way that no device could change. `op` and `program` are the
// request's.
std::shared_ptr<const SavedCall> save_call(const DefinitionHandle& op, const Request& request);
std::shared_ptr<const SavedCall> save_call(std::shared_ptr<const Program> program,
                                           const ProgramRequest& request);

}  // namespace warpfold::detail
