// From the arguments of the public API to a Call and its Bindings.
#pragma once

#include <warpfold/gradient.h>
#include <warpfold/options.h>

#include "engine/call/call.h"

namespace warpfold::detail {

// It allocates nothing, bar for a call with dozens of operands. It throws only for a name that is
// wrong or missing, and leaves all other checks to the planning of the Call.
class Invocation {
 public:
  // With none of the operands of `like`.
  explicit Invocation(const Call& like);

  Invocation(const Views& inputs, const Views& outputs, const Op& op, const ScanOptions& options,
             Function function = Function::kScan);
  Invocation(const Views& inputs, const Views& outputs, const Op& op, const ReduceOptions& options,
             Function function = Function::kReduce);
  Invocation(const Views& inputs, const Views& outputs, const View& count, const Predicate& keep,
             const SelectOptions& options);
  Invocation(const View& ids, const View& offsets, Stream stream, const SegmentOptions& options);
  Invocation(const GradientArrays& arrays, const Op& op, const ScanOptions& options);
  Invocation(const GradientArrays& arrays, const Op& op, const ReduceOptions& options);
  Invocation(const Kernel& kernel, const KernelArguments& arguments, const KernelOptions& options);
  Invocation(const Loop& loop, const KernelArguments& arguments, const View& status,
             const LoopOptions& options);

  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  ~Invocation() = default;

  void add(Role role, std::span<const View> views);
  void add_if_used(Role role, const View& view);
  void add(Role role, const Scalar& number);
  void add(std::span<const SeedValue> init);

  // In the operator's order. For one that is not given it takes `planned`, or else the fallback.
  void add(std::span<const Argument> parameters, std::span<const Scalar> planned = {});

  // Those of the call's kernel or loop.
  void add(const KernelArguments& arguments);

 private:
  static constexpr std::size_t kRoom = 40;
  alignas(Operand) std::array<std::byte, kRoom * sizeof(Operand)> room_;

  explicit Invocation(Function function, Stream stream, const std::optional<Scratch>& scratch);

  template <class Options>
  void add_options(const Options& options);
  template <class Options>
  void add_shared_options(const Options& options);
  void add_gradients(const GradientArrays& arrays);

 public:
  // Copy it to keep it: a Call that is moved stays in the room.
  Call call;
  Bindings bindings;
};

}  // namespace warpfold::detail
