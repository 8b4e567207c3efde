// Keeps a vector in room that its owner has on the stack, for as long as it fits.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace warpfold::detail {

// A copy of the vector is on the heap. A std::pmr vector's would be wherever the host has set the
// default resource, which may end before the engine does.
template <class T>
struct RoomAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  // The vector must reserve all the room before it has an item.
  T* allocate(std::size_t count) {
    const bool fills_room = count * sizeof(T) == room.size();
    return fills_room ? reinterpret_cast<T*>(room.data()) : std::allocator<T>().allocate(count);
  }

  void deallocate(T* items, std::size_t count) {
    if (static_cast<void*>(items) != room.data()) std::allocator<T>().deallocate(items, count);
  }

  [[nodiscard]] RoomAllocator select_on_container_copy_construction() const { return {}; }
  bool operator==(const RoomAllocator& other) const { return room.data() == other.room.data(); }

  std::span<std::byte> room = {};
};

}  // namespace warpfold::detail
