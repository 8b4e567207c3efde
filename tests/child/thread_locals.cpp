// A library with thread-local storage of the size of NVRTC's. Once it is loaded with dlopen, each
// thread's copy comes from the heap, at that thread's first use.
#include <array>

extern "C" [[gnu::visibility("default")]] void* this_threads_storage() {
  thread_local std::array<char, 32> storage{};
  return storage.data();
}
