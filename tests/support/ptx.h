// Compiles for a named architecture, with no GPU.
#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include "runtime/cuda/nvrtc_compiler.h"

namespace warpfold::test {

inline constexpr std::array kArchitectures{75, 80, 90, 120};

// Even though NVRTC could make a cubin for it.
inline std::string compile_to_ptx(const runtime::Stub& source, int architecture) {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  runtime::Recipe recipe = compiler.recipe(architecture);
  recipe.target = "compute_" + std::to_string(architecture);
  recipe.options[0] = "--gpu-architecture=" + recipe.target;
  return compiler.compile(source, recipe).code;
}

inline void compile_without_spills(const runtime::Stub& source, int architecture) {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  const runtime::Recipe recipe = compiler.recipe(architecture);
  const runtime::Binary binary = compiler.compile(source, recipe);
  const std::string& cubin = binary.code;
  if (!binary.resources || binary.resources->local_bytes != 0) {
    throw std::runtime_error(source.description + " uses local memory on " + recipe.target);
  }
  // types.cuh says why.
  if (source.text.find("#define WF_BLOCK_SHAPE") == std::string::npos &&
      binary.ptx.find("\n.global ") != std::string::npos) {
    throw std::runtime_error(source.description + " has a global variable, and so is slow to load");
  }
  if (recipe.target != "sm_" + std::to_string(architecture) || !cubin.starts_with("\177ELF")) {
    throw std::runtime_error("no cubin for " + recipe.target);
  }
}

}  // namespace warpfold::test
