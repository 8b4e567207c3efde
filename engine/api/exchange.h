// What the ranks of a sharded call tell each other.
#pragma once

#include <warpfold/shards.h>

#include <cstdint>
#include <vector>

#include "engine/run/engine_state.h"

namespace warpfold::detail {

// What a rank knows of its own part of a call.
struct ShardHeader {
  std::uint64_t length = 0;
  std::uint64_t rows = 0;
  std::uint64_t signature = 0;  // of all that must be the same on every rank
  std::uint64_t failed = 0;
};

// It borrows everything. `call` starts each message.
class Exchange {
 public:
  // Throws if `shards` is wrong, or would have to wait for a stream that is being captured.
  Exchange(EngineState& engine, const Shards& shards, std::string_view call, Stream stream);

  // Every rank's. Throws if one of them does not fit the others, or another rank has failed.
  [[nodiscard]] std::vector<std::int64_t> lengths(const ShardHeader& mine) const;

  // In place of that, so that the others throw too and do not wait for ever.
  void report_failure() const;

  // Both are device memory.
  void all_gather(const void* mine, void* all, std::size_t bytes) const;

 private:
  [[nodiscard]] std::vector<ShardHeader> all_headers(const ShardHeader& mine) const;

  EngineState& engine_;
  const Shards& shards_;
  const Communicator& communicator_;
  std::string_view call_;
  runtime::Queue queue_;
};

}  // namespace warpfold::detail
