// Where a launch's scratch comes from: the caller, else the host's allocator, else the backend.
#pragma once

#include <warpfold/engine.h>

#include "runtime/backend.h"

namespace warpfold::detail {

// Safe to use from many threads.
class ScratchSource {
 public:
  // The backend calls back into it, so it must stay where it is.
  ScratchSource(const EngineOptions& options, runtime::Backend& backend);
  ScratchSource(const ScratchSource&) = delete;
  ScratchSource& operator=(const ScratchSource&) = delete;
  ~ScratchSource() = default;

  // Whether launches that bring none take it from what is kept for their stream.
  [[nodiscard]] bool keeps() const {
    return !has_allocator() || allocator_->lifetime != ScratchLifetime::kCall;
  }

  // Gives the launch its `lent_scratch`, unless it takes the backend's. Hold the result until the
  // launch is queued.
  std::shared_ptr<void> lend(const runtime::Queue& queue, runtime::Launch& launch,
                             const std::optional<Scratch>& given);

  // As Backend::borrow, but from the allocator if there is one.
  std::shared_ptr<void> borrow(const runtime::Queue& queue, std::size_t bytes);

 private:
  [[nodiscard]] bool has_allocator() const { return allocator_->allocate != nullptr; }
  std::shared_ptr<void> allocate(const runtime::Queue& queue, std::size_t bytes);

  std::shared_ptr<const Allocator> allocator_;  // what it gave a graph may outlive the engine
  bool checks_pointers_;
  runtime::Backend& backend_;
};

}  // namespace warpfold::detail
