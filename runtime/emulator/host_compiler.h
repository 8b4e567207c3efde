// Builds a kernel's own source into a shared object for the emulator.
#pragma once

#include "runtime/compiler.h"

namespace warpfold::runtime {

class HostCompiler final : public Compiler {
 public:
  // Uses the program that WARPFOLD_CXX names, else c++. Throws kNoCompiler if it does not run.
  HostCompiler();

  [[nodiscard]] Recipe recipe(int architecture, Effort effort) const override;
  [[nodiscard]] std::string compile(const KernelSource& source,
                                    const Recipe& recipe) const override;

 private:
  std::string program_;
  std::string version_;
};

}  // namespace warpfold::runtime
