// The engine's way into the private parts of the public classes.
#pragma once

#include <warpfold/warpfold.h>

#include <utility>

namespace warpfold::detail {

struct Access {
  using PartitionKind = Partition::Kind;

  template <class Public, class... Parts>
  static constexpr Public make(Parts&&... parts) {
    return Public(std::forward<Parts>(parts)...);
  }

  static const OpDefinition& definition(const Op& op) { return *op.definition_; }
  static PartitionKind kind(const Partition& partition) { return partition.kind_; }
  static const Dims& values(const Partition& partition) { return partition.values_; }
  static const auto& value(const Seed& seed) { return seed.value_; }
};

}  // namespace warpfold::detail
