// The sanitizers of GCC 12 take thread-local storage that lies 16 bytes into a page to have an old
// glibc's header, and read a range from the bytes before it. The leak check then crashes. NVRTC's
// storage lands there by chance, so the presets say intercept_tls_get_addr=0. Leaks are still
// found, and the storage is still scanned, as a block of the heap.
#include <dlfcn.h>

#include <cstdint>
#include <optional>
#include <thread>

#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

auto* leak_check() noexcept {
  return reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, "__lsan_do_recoverable_leak_check"));
}

TEST_CASE("the leak check survives thread-local storage 16 bytes into a page" *
          doctest::skip(leak_check() == nullptr)) {
  void* library = ::dlopen(WF_THREAD_LOCALS, RTLD_NOW);
  REQUIRE(library != nullptr);
  auto* storage = reinterpret_cast<void* (*)()>(::dlsym(library, "this_threads_storage"));
  REQUIRE((storage != nullptr));
  std::optional<int> leaks;
  for (int attempt = 0; attempt < 5000 && !leaks; ++attempt) {
    std::thread([&] {
      if (reinterpret_cast<std::uintptr_t>(storage()) % 4096 == 16) leaks = leak_check()();
    }).join();
  }
  CHECK(leaks == 0);
}

}  // namespace
}  // namespace warpfold::test
