// PTX for an architecture, even though NVRTC could make a cubin for it.
#pragma once

#include <string>

#include "runtime/cuda/nvrtc_compiler.h"

namespace warpfold::test {

inline std::string compile_to_ptx(const runtime::KernelSource& source, int architecture) {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  runtime::Recipe recipe = compiler.recipe(architecture, source.effort);
  recipe.target = "compute_" + std::to_string(architecture);
  recipe.options[0] = "--gpu-architecture=" + recipe.target;
  return compiler.compile(source, recipe);
}

}  // namespace warpfold::test
