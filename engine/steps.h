// A call that is several launches, with arrays of its own between them.
#pragma once

#include <functional>

#include "engine/engine_state.h"

namespace warpfold::detail {

// The call's body is run twice. The rehearsal compiles its kernels and counts its memory, so that
// whatever is wrong is thrown before anything is launched.
class Steps {
 public:
  using Body = std::function<void(Steps&)>;

  // `call` starts each message.
  Steps(EngineState& engine, const char* call, Stream stream, const std::optional<Scratch>& scratch)
      : engine_(engine), call_(call), stream_(stream), given_(scratch) {}

  // Returns the bytes of scratch that the call needs.
  std::size_t rehearse(const Body& body);

  // Rehearses first. `uses` has the caller's arrays.
  void perform(const Body& body, Uses& uses);

  // The rest is for the body. Whatever its options say, each step has the call's stream.

  [[nodiscard]] bool is_rehearsal() const { return is_rehearsal_; }

  // A row-major array that lasts as long as the call's work does. Null in the rehearsal.
  View take(DType type, const Dims& shape);

  void scan(const Views& inputs, const Views& outputs, const Op& op, const ScanOptions& options);
  void reduce(const Views& inputs, const Views& outputs, const Op& op,
              const ReduceOptions& options);
  void launch(const Kernel& kernel, const KernelArguments& arguments, KernelOptions options);

 private:
  void step(Request request);

  EngineState& engine_;
  const char* call_;
  Stream stream_;
  std::optional<Scratch> given_;
  std::optional<Scratch> for_steps_;  // what is left of it beside the arrays
  bool is_rehearsal_ = true;
  std::byte* arrays_ = nullptr;
  std::size_t array_bytes_ = 0;
  std::size_t step_bytes_ = 0;  // the most that one step needs
};

}  // namespace warpfold::detail
