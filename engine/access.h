// The engine's way into the private parts of the public classes.
#pragma once

#include <warpfold/warpfold.h>

#include <utility>

namespace warpfold::detail {

struct Access {
  using PartitionKind = Partition::Kind;

  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public(std::forward<Parts>(parts)...);
  }

  template <class Public>
  static constexpr Public built_in(int number) {
    return Public(typename Public::BuiltIn{number});
  }

  static Op op_of(const DefinitionHandle& handle) { return {Op::BuiltIn{}, handle}; }

  static const DefinitionHandle& handle(const Op& op) { return op.handle_; }
  static const DefinitionHandle& handle(const Predicate& keep) { return keep.handle_; }

  static EngineState& state(const Engine& engine) { return *engine.state_; }

  static const Program& program(const Kernel& kernel) { return *kernel.program_; }
  static const Program& program(const Loop& loop) { return *loop.program_; }
  static const auto& shared_program(const Kernel& kernel) { return kernel.program_; }
  static const auto& shared_program(const Loop& loop) { return loop.program_; }
  static const auto& calls(const CallList& list) { return list.calls_; }
  static const auto& value(const KernelArgument& argument) { return argument.value_; }

  static PartitionKind kind(const Partition& partition) { return partition.kind_; }
  static const Dims& values(const Partition& partition) { return partition.values_; }
  static bool checks(const Partition& partition) { return partition.check_; }

  // Null unless it has offsets or flags.
  static const View* boundaries(const Partition& partition) {
    return partition.boundaries_ ? &*partition.boundaries_ : nullptr;
  }
  static void set_boundaries(Partition& partition, const View& view) {
    partition.boundaries_ = view;
  }

  static const auto& value(const Scalar& scalar) { return scalar.value_; }

  // One of the two is null.
  static const Scalar* scalar(const SeedValue& seed) { return std::get_if<Scalar>(&seed.value_); }
  static const View* array(const SeedValue& seed) { return std::get_if<View>(&seed.value_); }
};

}  // namespace warpfold::detail
