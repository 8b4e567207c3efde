// The rest of the thread layer for the host compiler. cuda_extras.cuh documents each function.
// Include extras.cuh.
#pragma once

#include "arithmetic.cuh"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
#define __shared__     \
  static_assert(false, \
                "the emulator has no __shared__ variables; write `auto& name = WF_SHARED(type)`");

namespace warpfold::device {

struct Label {
  explicit Label(const char* given) : text(given) {}
  const char* text;
};

inline void require(bool holds, const char* fault, Label subject = Label("")) {
  if (!holds) hooks->fault(fault, subject.text);
}

// Here one thread could follow a pointer to another's variable. On a GPU it would find its own.
inline void require_no_local_address(const void* object, u32 bytes) {
  for (u32 at = 0; at + sizeof(u64) <= bytes; at += sizeof(u64)) {
    require(!hooks->is_local(read_argument<u64>(static_cast<const u8*>(object) + at)),
            "gave other threads the address of a local variable; capture by value, with [=], "
            "and leave votes and reductions to the serial code");
  }
}

inline Dim3 launched_thread() { return position_of(hooks->place()->thread, kBlockShape); }
inline Dim3 launched_grid() { return hooks->place()->grid; }
inline Dim3 launched_block() { return position_of(hooks->place()->block, launched_grid()); }

template <class T, bool IsUsers = false, class Key>
T& shared_object(Key /*key*/) {
  static u8 own_address;
  return *static_cast<T*>(hooks->shared_object(&own_address, sizeof(T), alignof(T), IsUsers));
}

inline void discard_users_shared() { hooks->discard_users_shared(); }

inline void copy_bytes(void* to, const void* from, u32 bytes) { __builtin_memcpy(to, from, bytes); }

inline u32 sync_block_count(bool vote) { return hooks->sync_block(vote); }
inline bool sync_block_any(bool vote) { return sync_block_count(vote) != 0; }
inline u32 sync_block_count_diverged(bool vote) { return sync_block_count(vote); }
inline void sync_block_diverged(bool forks = false) { hooks->sync_team(forks); }

inline void sync_lanes(u32 lanes) { hooks->sync_lanes(lanes); }
inline u32 ballot_among(bool vote, u32 lanes) { return hooks->ballot(lanes, vote); }
inline u32 shuffle_word_among(u32 word, u32 lane, u32 lanes) {
  return hooks->shuffle(lanes, word, lane % kWarpSize);
}

// The emulator tells branches apart by where the hook is called from.
#define WF_ALWAYS_INLINE __attribute__((always_inline)) inline
WF_ALWAYS_INLINE u32 active_lanes() { return hooks->active_lanes(); }

inline void fence_block() { hooks->yield(); }
inline void fence_device() { hooks->yield(); }
inline void fence_system() { hooks->yield(); }

inline void sleep_ns(u64 /*nanoseconds*/) { hooks->sleep(); }

template <class T>
void write_atomically(T* address, T value) {
  change_atomically(address, [&](T /*old*/) { return value; });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WF_ATOMIC(name, result)                                                        \
  template <class T>                                                                   \
  T name(T* address, T operand) {                                                      \
    return change_atomically(address, [&]([[maybe_unused]] T old) { return result; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)
WF_ATOMIC(fetch_add, add(old, operand))
WF_ATOMIC(fetch_min, smaller(old, operand))
WF_ATOMIC(fetch_max, larger(old, operand))
WF_ATOMIC(fetch_and, (old & operand))
WF_ATOMIC(fetch_or, (old | operand))
WF_ATOMIC(fetch_xor, (old ^ operand))
WF_ATOMIC(fetch_replace, operand)
#undef WF_ATOMIC

template <class T>
T fetch_replace_if(T* address, T expected, T desired) {
  return change_atomically(address, [&](T old) { return old == expected ? desired : old; });
}

template <class T>
T& keep_address(T& shared) {
  return shared;
}

inline void counter_acquire() {}
inline u64 counter_arrive(u64* counter, u64 amount) { return global_add(counter, amount) + amount; }
inline void counter_arrive_and_pause(u64* counter, u64 amount) { global_add(counter, amount); }
inline u64 counter_poll(const u64* counter) { return read_atomically(counter); }

inline void async_load_commit() { hooks->async_load_commit(); }

template <u32 BatchesLeft>
void async_load_wait_prior() {
  hooks->async_load_wait(BatchesLeft);
}

inline void cluster_arrive() { hooks->cluster_arrive(); }
inline void cluster_wait() { hooks->cluster_wait(); }

template <class T>
T* map_to_block(T* shared, u32 block_in_cluster) {
  return static_cast<T*>(hooks->map_shared(shared, block_in_cluster));
}

}  // namespace warpfold::device
