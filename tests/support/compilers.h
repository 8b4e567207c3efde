// Small kernels for real NVRTC, and a way to hold a compile up.
#pragma once

#include <fmt/format.h>

#include <functional>

#include "runtime/compiler.h"

namespace warpfold::test {

inline runtime::Stub tiny_kernel(int number) {
  return {"tiny",
          fmt::format("tiny kernel {}", number),
          fmt::format("extern \"C\" __global__ void tiny(int* x) {{ *x = {}; }}", number),
          {"launch", "tiny", {"i32"}}};
}

// The real compiler, but `before` runs at the start of each compile.
class HookedCompiler final : public runtime::Compiler {
 public:
  HookedCompiler(const Compiler& real, std::function<void()> before)
      : real_(real), before_(std::move(before)) {}

  [[nodiscard]] runtime::Recipe recipe(int architecture) const override {
    return real_.recipe(architecture);
  }
  [[nodiscard]] std::optional<runtime::Recipe> likely_recipe(int architecture) const override {
    return real_.likely_recipe(architecture);
  }
  [[nodiscard]] int suitability(const runtime::Recipe& other, int architecture) const override {
    return real_.suitability(other, architecture);
  }
  [[nodiscard]] runtime::Binary compile(const runtime::Stub& source,
                                        const runtime::Recipe& recipe) const override {
    before_();
    return real_.compile(source, recipe);
  }

 private:
  const Compiler& real_;
  std::function<void()> before_;
};

}  // namespace warpfold::test
