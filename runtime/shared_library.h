// A library opened at run time.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>

namespace warpfold::runtime {

// It is never closed: the driver and NVRTC leave threads and exit handlers behind, and other
// threads may still be inside them while the process exits.
class SharedLibrary {
 public:
  // On failure `error` gets the loader's reason.
  static std::optional<SharedLibrary> open(const std::string& name, std::string& error) {
    if (void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
    const char* reason = ::dlerror();
    error = reason != nullptr ? reason : name;
    return std::nullopt;
  }

  // Null if there is no such symbol.
  template <class Pointer>
  [[nodiscard]] Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(::dlsym(handle_, symbol));
  }

  // The file that provides `symbol`, or nothing.
  [[nodiscard]] std::string file_of(const char* symbol) const {
    Dl_info info{};
    return ::dladdr(find<void*>(symbol), &info) != 0 ? info.dli_fname : "";
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace warpfold::runtime
