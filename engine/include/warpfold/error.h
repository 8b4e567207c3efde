// The one exception family.
#pragma once

#include <warpfold/export.h>

#include <stdexcept>
#include <string>

namespace warpfold {

// Later releases may add codes.
enum class ErrorCode {
  kInvalidArgument = 1,  // the request is wrong; nothing was launched
  kUnsupported = 2,      // the request is sound, but beyond this release; nothing was launched
  kNoDevice = 3,         // no driver, or no usable GPU
  kNoCompiler = 4,       // no usable NVRTC, or no host compiler for the emulator
  kCompileFailed = 5,
  kOutOfMemory = 6,
  kDevice = 7,  // the driver or the emulator reported a failure
  kIo = 8,
  kNotCached = 9,   // the kernel is not in the cache, and compiling is switched off
  kTransport = 10,  // MPI or NCCL reported a failure
};

class WARPFOLD_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace warpfold
