// What a call's arrays may share, worked out once, and the checks of their addresses.
#pragma once

#include "engine/call/overlap.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// Each function takes the Call that it was made for, and throws for what a kernel could not safely
// be given.
class MemoryRules {
 public:
  MemoryRules() = default;

  // The call's shapes must have been checked.
  explicit MemoryRules(const Call& call);

  void check(const Call& call, const Bindings& bindings) const;

  // For a call that brings its own, of which it needs some.
  void check_scratch(const Call& call, const Bindings& bindings, std::size_t needed) const;

  // Refuses an array that is on the host, or on another GPU than the queue.
  void check_reach(const Call& call, const Bindings& bindings, runtime::Backend& backend,
                   const runtime::Queue& queue) const;

 private:
  // What may be overwritten item for item, since each is read by the one thread or warp that
  // replaces it.
  enum Replaceable : unsigned { kNothing = 0, kItems = 1, kSeeds = 2, kKeys = 4 };

  struct Use {
    Footprint bytes;
    std::size_t operand;
    std::uint16_t slot;
    bool is_written;
    unsigned replaceable;        // what it is, or if it is written what it may replace
    std::uint64_t elements = 1;  // of one item
  };

  void check_apart(const Call& call, const Bindings& bindings, const Use& use,
                   std::uintptr_t address, std::span<const Use> others) const;

  std::vector<Use> uses_;  // those that are read come first
};

// These take what starts the message, and what it calls the array.
void check_address(std::string_view call, std::string_view label, const void* data, DType type,
                   const Footprint& bytes);
void check_scratch(std::string_view call, const Scratch& scratch, std::size_t needed);
void check_reach(std::string_view call, std::string_view label, const void* data,
                 runtime::Backend& backend, const runtime::Queue& queue);

}  // namespace warpfold::detail
