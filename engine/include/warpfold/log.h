// How the library reports what is not an error. It never prints.
#pragma once

#include <functional>
#include <string_view>

namespace warpfold {

enum class LogLevel {
  kDebug = 0,
  kInfo = 1,     // a kernel was compiled, or came from the disk cache
  kWarning = 2,  // work goes on, but someone should look: a cache that cannot be written, say
};

// Called from whichever thread uses the engine. It must not call back into that engine. Whatever it
// throws is dropped.
using Logger = std::function<void(LogLevel level, std::string_view message)>;

}  // namespace warpfold
