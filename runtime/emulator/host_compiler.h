// Builds a kernel's own source into a shared object for the emulator.
#pragma once

#include "runtime/compiler.h"

namespace warpfold::runtime {

class HostCompiler final : public Compiler {
 public:
  // Uses the program that WARPFOLD_CXX names, else c++, with WARPFOLD_CXXFLAGS after its own
  // options. Throws kNoCompiler if it does not run.
  HostCompiler();

  [[nodiscard]] Recipe recipe(int architecture) const override;
  [[nodiscard]] std::optional<Recipe> likely_recipe(int architecture) const override {
    return recipe(architecture);
  }
  [[nodiscard]] int suitability(const Recipe& other, int architecture) const override {
    return other == recipe(architecture) ? 1 : 0;
  }
  [[nodiscard]] Binary compile(const Stub& source, const Recipe& recipe) const override;

 private:
  std::string program_;
  std::string version_;
  std::vector<std::string> options_;
};

}  // namespace warpfold::runtime
