#include "engine/run/scratch_source.h"

#include "engine/call/memory.h"

namespace warpfold::detail {

ScratchSource::ScratchSource(const EngineOptions& options, runtime::Backend& backend)
    : allocator_(std::make_shared<Allocator>(options.allocator)),
      checks_pointers_(options.check_pointers),
      backend_(backend) {
  if (has_allocator() != (allocator_->deallocate != nullptr)) {
    runtime::fail(ErrorCode::kInvalidArgument, "allocator: give both `allocate` and `deallocate`");
  }
  if (has_allocator() && keeps()) {
    backend.scratch_account().source = [this](std::size_t bytes, Stream stream) {
      return allocate(backend_.queue(stream), bytes);
    };
  }
}

std::shared_ptr<void> ScratchSource::lend(const runtime::Queue& queue, runtime::Launch& launch,
                                          const std::optional<Scratch>& given) {
  if (launch.scratch_bytes == 0 || (!given && !has_allocator())) return nullptr;
  const bool capturing = backend_.is_capturing(queue);
  // A graph zeroes lent scratch in each replay, and a barrier could not survive that of a second
  // run. So a captured grid takes the backend's.
  if (capturing && launch.scratch_kind == runtime::ScratchKind::kGrid) return nullptr;
  std::shared_ptr<void> held;
  if (!given && (capturing || !keeps())) held = borrow(queue, launch.scratch_bytes);
  launch.lent_scratch = given ? given->data : held.get();
  return held;
}

std::shared_ptr<void> ScratchSource::borrow(const runtime::Queue& queue, std::size_t bytes) {
  if (!has_allocator()) return backend_.borrow(queue, bytes);
  std::shared_ptr<void> held = allocate(queue, bytes);
  if (allocator_->lifetime == ScratchLifetime::kStreamOrGraph && backend_.is_capturing(queue)) {
    backend_.give_to_graph(queue, held, bytes);
  }
  return held;
}

std::shared_ptr<void> ScratchSource::allocate(const runtime::Queue& queue, std::size_t bytes) {
  void* data = allocator_->allocate(bytes, queue.stream);
  if (data == nullptr) {
    runtime::fail(ErrorCode::kOutOfMemory, "the allocator has no {} bytes for scratch", bytes);
  }
  std::shared_ptr<void> held(data,
                             [owner = allocator_, bytes, stream = queue.stream](void* memory) {
                               try {
                                 owner->deallocate(memory, bytes, stream);
                               } catch (...) {
                                 runtime::rethrow_if_thread_is_ending();
                               }
                             });
  check_scratch("allocator", {data, bytes}, bytes);
  if (checks_pointers_) check_reach("allocator", "scratch", data, backend_, queue);
  return held;
}

}  // namespace warpfold::detail
