// What turns a generated stub and the embedded templates into a binary.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold::runtime {

struct Header {
  const char* name;  // as it is included
  const char* text;
};

// The contents of templates/, embedded at build time, and a hash of their names and texts.
std::span<const Header> embedded_headers();
std::string_view embedded_templates_digest();

// What people search the cache by.
struct Labels {
  std::string call = {};
  std::string name = {};                // of the operator, the loop or the kernel
  std::vector<std::string> types = {};  // of its arrays, each once

  void add_type(std::string_view type) {
    if (std::ranges::count(types, type) == 0) types.emplace_back(type);
  }

  friend bool operator==(const Labels&, const Labels&) = default;
};

struct Stub {
  std::string symbol;
  std::string description;  // for people
  std::string text;
  Labels labels = {};
};

// All that a binary depends on, other than source.
struct Recipe {
  std::string compiler;  // its name and version
  std::string target;    // "sm_90", "compute_90" or kEmulatorTarget
  std::vector<std::string> options;
  std::string build = {};  // tells apart the patch releases of one version

  friend bool operator==(const Recipe&, const Recipe&) = default;
};

inline constexpr std::string_view kEmulatorTarget = "emulator";

struct Resources {
  std::uint32_t registers = 0;     // of a thread
  std::uint32_t shared_bytes = 0;  // of a block, beside what a launch asks for
  std::uint32_t local_bytes = 0;   // of a thread

  friend bool operator==(const Resources&, const Resources&) = default;
};

struct Binary {
  std::string code;  // a cubin, PTX or a shared object
  // Only a cubin has these.
  std::string ptx = {};
  std::optional<Resources> resources = {};

  friend bool operator==(const Binary&, const Binary&) = default;
};

// Safe to use from many threads. An `architecture` is 90 for sm_90.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // Loads the compiler. Throws kNoCompiler if there is none that can build for the device.
  [[nodiscard]] virtual Recipe recipe(int architecture) const = 0;

  // What recipe() is expected to give, found without loading the compiler; nothing if none is
  // installed. Only its `build` is certain.
  [[nodiscard]] virtual std::optional<Recipe> likely_recipe(int architecture) const = 0;

  // How well a binary that any version of the compiler made by `other` serves in place of one of
  // this one's. Higher is better, and 0 is not at all.
  [[nodiscard]] virtual int suitability(const Recipe& other, int architecture) const = 0;

  // Throws kCompileFailed with the compiler's log.
  [[nodiscard]] virtual Binary compile(const Stub& source, const Recipe& recipe) const = 0;
};

}  // namespace warpfold::runtime
