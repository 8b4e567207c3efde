#include "benchmarks/compile_time.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/cuda/nvrtc_library.h"

namespace warpfold::bench {
namespace {

// CUB's host code and its tuning tables do not compile under NVRTC, so this includes only the
// kernels' own header, and spells out the tile that CUB picks for f32 on sm_90.
constexpr const char* kSource = R"(
#include <cub/device/dispatch/kernels/scan.cuh>
struct Policy {
  struct ActivePolicy {
    using ScanPolicyT = cub::AgentScanPolicy<128, 24, float, cub::BLOCK_LOAD_WARP_TRANSPOSE,
        cub::LOAD_DEFAULT, cub::BLOCK_STORE_WARP_TRANSPOSE, cub::BLOCK_SCAN_WARP_SCANS>;
  };
};
using State = cub::ScanTileState<float>;
auto* init = &cub::detail::scan::DeviceScanInitKernel<State>;
auto* scan = &cub::detail::scan::DeviceScanKernel<Policy, const float*, float*, State,
    cuda::std::plus<>, cub::NullType, unsigned, float, false>;
)";

}  // namespace

void compile_cub_scan(int architecture) {
  const runtime::NvrtcLibrary nvrtc = runtime::load_nvrtc(std::nullopt);
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  std::vector<const char*> options{target.c_str(), "--std=c++17", "-default-device",
                                   "-I" WF_CUDA_INCLUDE_DIR, "-I" WF_CUDA_INCLUDE_DIR "/cccl"};
  if (nvrtc.version >= 12090) options.push_back("--no-cache");
  nvrtcProgram program = nullptr;
  nvrtc.create_program(&program, kSource, "cub_scan.cu", 0, nullptr, nullptr);
  const nvrtcResult result =
      nvrtc.compile_program(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  nvrtc.get_log_size(program, &size);
  std::string log(size, '\0');
  nvrtc.get_log(program, log.data());
  nvrtc.destroy_program(&program);
  if (result != NVRTC_SUCCESS) throw std::runtime_error("NVRTC cannot compile CUB's scan:\n" + log);
}

}  // namespace warpfold::bench
