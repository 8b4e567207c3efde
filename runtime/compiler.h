// What turns a generated stub and the embedded templates into a binary.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold::runtime {

struct Header {
  const char* name;  // as it is included
  const char* text;
};

// The contents of templates/, embedded at build time.
std::span<const Header> embedded_headers();

// kQuick skips the compiler's slowest passes. That costs a plain kernel no speed, but other code
// comes out a tenth longer.
enum class Effort { kFull, kQuick };

struct KernelSource {
  std::string symbol;
  std::string description;  // for people
  std::string text;
  Effort effort = Effort::kFull;
};

// All that a binary depends on, other than source.
struct Recipe {
  std::string compiler;  // its name and version
  std::string target;    // "sm_90", "compute_90" or kEmulatorTarget
  std::vector<std::string> options;
};

inline constexpr std::string_view kEmulatorTarget = "emulator";

// Safe to use from many threads.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // `architecture` is 90 for sm_90.
  [[nodiscard]] virtual Recipe recipe(int architecture, Effort effort) const = 0;

  // Throws kCompileFailed with the compiler's log.
  [[nodiscard]] virtual std::string compile(const KernelSource& source,
                                            const Recipe& recipe) const = 0;
};

}  // namespace warpfold::runtime
