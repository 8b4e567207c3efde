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

// A stream-ordered allocator, as cudaMallocAsync and the frameworks' pools are. A call that needs
// scratch allocates it, queues its work and frees it, so the engine keeps none. Both functions run
// on the calling thread, also during a capture. They are told no device, so give such an engine one
// GPU. Set the fields by name, in order: later releases will add more.
struct Allocator {
  // Memory for work that is queued on `stream` from now on, aligned to kScratchAlignment, or null
  // if there is none. What it throws passes through to the caller.
  std::function<void*(std::size_t bytes, Stream stream)> allocate = {};
  // The work on `stream` may not have run yet. Whatever it throws is dropped.
  std::function<void(void* data, std::size_t bytes, Stream stream)> deallocate = {};
};

}  // namespace warpfold
