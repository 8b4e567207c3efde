// Keeps NVRTC from harming the host: its signal handlers, its locale and its exit.
#pragma once

#include <clocale>

#include "runtime/cuda/nvrtc_library.h"

namespace warpfold::runtime {

// The first compile of NVRTC 12.0 to 13.0 takes over SIGINT, SIGTERM and SIGXFSZ while it runs,
// and then puts the host's handlers back without their flags. This makes that compile one which
// ends at once. Signals that only this thread could take wait until it has.
void start_up(const NvrtcLibrary& nvrtc);

// Held around every use of NVRTC.
//
// NVRTC is loaded after the host's globals are made, so at exit it is torn down before them. The
// exit therefore waits a while for the uses in progress, and later ones throw kNoCompiler.
class NvrtcUse {
 public:
  NvrtcUse();
  NvrtcUse(const NvrtcUse&) = delete;
  NvrtcUse& operator=(const NvrtcUse&) = delete;
  ~NvrtcUse();

  // Call it after NVRTC may have made static objects. Exit handlers run newest first.
  static void guard_exit();
};

// Old versions set the thread's locale and the process's LC_NUMERIC to "C" in a compile, and leave
// them so. Compiles overlap, so the first to start saves the latter and the last to end restores
// it.
class LocaleGuard {
 public:
  explicit LocaleGuard(const NvrtcLibrary& nvrtc);
  LocaleGuard(const LocaleGuard&) = delete;
  LocaleGuard& operator=(const LocaleGuard&) = delete;
  ~LocaleGuard();

 private:
  bool is_needed_;
  locale_t of_thread_ = ::uselocale(nullptr);
};

}  // namespace warpfold::runtime
