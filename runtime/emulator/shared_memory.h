// An emulated block's shared memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpfold::runtime {

// What fills memory that nothing has written yet. As a float it is a large negative number.
inline constexpr int kPoison = 0xee;

// First the room for WF_SHARED objects, then the bytes that the launch asked for, then poisoned
// bytes that show a write past their end.
class SharedMemory {
 public:
  static constexpr std::size_t kObjectBytes = 48 << 10;

  // Poisons the first `object_bytes` of the objects' room, and all that follows it.
  void reset(std::size_t object_bytes, std::size_t dynamic_bytes);
  void poison(std::size_t first, std::size_t end);

  std::uint8_t* objects() { return reinterpret_cast<std::uint8_t*>(lines_.data()); }
  std::uint8_t* dynamic() { return objects() + kObjectBytes; }

  [[nodiscard]] std::size_t offset_of(const void* address) const;
  [[nodiscard]] bool holds(const void* address, std::size_t bytes) const;
  [[nodiscard]] bool was_overrun() const;

 private:
  struct alignas(128) Line {
    std::array<std::uint8_t, 128> bytes;
  };

  std::vector<Line> lines_;
  std::size_t size_ = 0;
};

}  // namespace warpfold::runtime
