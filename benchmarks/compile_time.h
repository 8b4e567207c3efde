// What it costs to have CUB's scan compiled at run time.
#pragma once

namespace warpfold::bench {

// Compiles the two kernels of cub::DeviceScan for f32 to a cubin, with NVRTC.
void compile_cub_scan(int architecture);

}  // namespace warpfold::bench
