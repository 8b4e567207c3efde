// The checks of a request's pointers, and of the offsets that they lead to.
#pragma once

#include <warpfold/kernel.h>

#include "engine/problem/overlap.h"
#include "engine/problem/problem.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// For an array of at least one item. Throws if its pointer is null or misaligned.
Footprint checked_footprint(std::string_view call, const View& view, const Role& role);

// These throw if an output is read-only or overlaps itself. They look at no pointer.
void check_writable(std::string_view call, const View& view, const Role& role);
void check_outputs(const Request& request);

// What may be overwritten item for item, since each is read by the one thread or warp that replaces
// it.
enum Replaceable : unsigned { kNothing = 0, kItems = 1, kSeeds = 2 };

// The memory of one call. It borrows the views, and throws when it is given one that a kernel could
// not safely be. Give it all that is read first.
class Uses {
 public:
  explicit Uses(std::string_view call) : call_(call) {}
  Uses(const Uses&) = delete;
  Uses& operator=(const Uses&) = delete;
  ~Uses() = default;

  void read(const View& view, const Role& role, Replaceable kind = kNothing);
  void write(const View& view, const Role& role, unsigned may_replace = kNothing);

  // Also throws if the caller's scratch is too small.
  void write(const std::optional<Scratch>& scratch, std::size_t needed);

  // Throws if any of it is on the host, or on another GPU than the queue.
  void check_reach(runtime::Backend& backend, const runtime::Queue& queue) const;

  // Calls `visit(address)` on each that check_reach would look at.
  template <class Visitor>
  void for_each_address(Visitor visit) const {
    for (const Use& use : uses_) visit(use.address());
  }

 private:
  struct Use {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    [[nodiscard]] const void* address() const { return reinterpret_cast<void*>(bytes.first); }

    Footprint bytes;
    Role role;
    Replaceable kind;
  };

  std::string_view call_;
  std::optional<View> scratch_;
  SmallList<Use, kMaxKernelArguments> uses_;
};

// Gives `uses` all of the request's arrays. `problem` is the request's.
void check_memory(const Request& request, const Problem& problem, Uses& uses);

// Throws if the offset is out of range or below `previous`. `subject` starts the message.
void check_offset(std::string_view subject, std::uint64_t index, std::int64_t offset,
                  std::int64_t previous, std::uint64_t items);

// Waits for the queue, and does that for each of the problem's offsets.
void check_offsets(const Problem& problem, std::string_view call, runtime::Backend& backend,
                   const runtime::Queue& queue);

}  // namespace warpfold::detail
