// Memory on an engine's device, for programs and tests that have no allocator of their own.
#pragma once

#include <warpfold/device.h>
#include <warpfold/export.h>

#include <cstddef>
#include <memory>

namespace warpfold {

namespace detail {
struct BufferState;
}  // namespace detail

// Made by Engine::allocate. Freeing it waits for the work that is queued on its device.
class WARPFOLD_API Buffer {
 public:
  Buffer() noexcept;
  Buffer(Buffer&&) noexcept;
  Buffer& operator=(Buffer&&) noexcept;
  ~Buffer();

  // Aligned to 256 bytes, or null if the buffer is empty.
  [[nodiscard]] void* data() noexcept;
  [[nodiscard]] const void* data() const noexcept;
  [[nodiscard]] std::size_t size_bytes() const noexcept;

  // These copy the first `bytes` bytes in order on `stream`, and wait until they have.
  void upload(const void* host, std::size_t bytes, Stream stream = nullptr);
  void download(void* host, std::size_t bytes, Stream stream = nullptr) const;

 private:
  friend class Engine;
  explicit Buffer(std::unique_ptr<detail::BufferState> state) noexcept;

  std::unique_ptr<detail::BufferState> state_;
};

}  // namespace warpfold
