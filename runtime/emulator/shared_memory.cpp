#include "runtime/emulator/shared_memory.h"

#include <algorithm>
#include <cstring>

namespace warpfold::runtime {
namespace {

constexpr std::size_t kCanaryBytes = 4096;

}  // namespace

void SharedMemory::reset(std::size_t object_bytes, std::size_t dynamic_bytes) {
  size_ = kObjectBytes + dynamic_bytes;
  lines_.resize((size_ + kCanaryBytes) / sizeof(Line) + 1);
  poison(0, object_bytes);
  std::memset(dynamic(), kPoison, dynamic_bytes + kCanaryBytes);
}

void SharedMemory::poison(std::size_t first, std::size_t end) {
  std::memset(objects() + first, kPoison, end - first);
}

std::size_t SharedMemory::offset_of(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) -
         reinterpret_cast<std::uintptr_t>(lines_.data());
}

bool SharedMemory::holds(const void* address, std::size_t bytes) const {
  return offset_of(address) <= size_ && bytes <= size_ - offset_of(address);
}

bool SharedMemory::was_overrun() const {
  const auto* canary = reinterpret_cast<const std::uint8_t*>(lines_.data()) + size_;
  return std::any_of(canary, canary + kCanaryBytes,
                     [](std::uint8_t byte) { return byte != kPoison; });
}

}  // namespace warpfold::runtime
