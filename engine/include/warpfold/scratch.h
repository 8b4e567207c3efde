// Two ways for a host to own the device memory that a call needs beside its arrays. With neither,
// the engine allocates it and keeps it for each stream. docs/embedding.md is the guide.
#pragma once

#include <warpfold/device.h>

#include <cstddef>
#include <functional>

namespace warpfold {

inline constexpr std::size_t kScratchAlignment = 16;

// Memory that one call may overwrite. It may hold anything, and no other work may use it until that
// call's has run. It is aligned to kScratchAlignment.
struct Scratch {
  void* data = nullptr;
  std::size_t bytes = 0;
};

// How long the engine holds the scratch that it takes from an allocator.
enum class ScratchLifetime {
  // A call allocates it, zeroes it, queues its work and frees it, so the engine keeps none.
  kCall,
  // The engine keeps it for each stream, bar the temporary arrays of gradients and shards. A
  // captured call does as with kCall, which suits an allocator that has a pool for each graph.
  kStream,
  // As kStream, but what a captured call allocates is freed only once its graph is gone, by a later
  // call of any engine. That suits an allocator that knows nothing of graphs. `deallocate` may then
  // outlive this engine, so it must own all that it uses.
  kStreamOrGraph,
};

// A stream-ordered allocator, as cudaMallocAsync and the frameworks' pools are. Both functions run
// inside a call, also during a capture, or when the engine is destroyed. They are told no device,
// so give such an engine one GPU. Set the fields by name, in order: later releases will add more.
struct Allocator {
  // Memory for work that is queued on `stream` from now on, aligned to kScratchAlignment, or null
  // if there is none. What it throws passes through to the caller.
  std::function<void*(std::size_t bytes, Stream stream)> allocate = {};
  // The work on `stream` may not have run yet, and if the memory was kept the stream may be gone.
  // Whatever it throws is dropped.
  std::function<void(void* data, std::size_t bytes, Stream stream)> deallocate = {};
  ScratchLifetime lifetime = ScratchLifetime::kCall;
};

}  // namespace warpfold
