// The CUDA driver, loaded at first use.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdint>
#include <string>
#include <string_view>

// Each symbol is pinned to a version, because some change their signature between releases.
#define WF_DRIVER_FUNCTIONS(X)                                       \
  X(init, cuInit, 2000)                                              \
  X(get_version, cuDriverGetVersion, 2020)                           \
  X(error_name, cuGetErrorName, 6000)                                \
  X(error_string, cuGetErrorString, 6000)                            \
  X(device_count, cuDeviceGetCount, 2000)                            \
  X(device_get, cuDeviceGet, 2000)                                   \
  X(device_name, cuDeviceGetName, 2000)                              \
  X(device_attribute, cuDeviceGetAttribute, 2000)                    \
  X(primary_context_retain, cuDevicePrimaryCtxRetain, 7000)          \
  X(primary_context_release, cuDevicePrimaryCtxRelease, 11000)       \
  X(context_current, cuCtxGetCurrent, 4000)                          \
  X(context_push, cuCtxPushCurrent, 4000)                            \
  X(context_pop, cuCtxPopCurrent, 4000)                              \
  X(context_id, cuCtxGetId, 12000)                                   \
  X(context_device, cuCtxGetDevice, 2000)                            \
  X(stream_create, cuStreamCreate, 2000)                             \
  X(stream_destroy, cuStreamDestroy, 4000)                           \
  X(stream_context, cuStreamGetCtx, 9020)                            \
  X(stream_id, cuStreamGetId, 12000)                                 \
  X(stream_synchronize, cuStreamSynchronize, 2000)                   \
  X(stream_is_capturing, cuStreamIsCapturing, 10000)                 \
  X(stream_capture_info, cuStreamGetCaptureInfo, 11030)              \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010) \
  X(user_object_create, cuUserObjectCreate, 11030)                   \
  X(user_object_release, cuUserObjectRelease, 11030)                 \
  X(graph_retain_user_object, cuGraphRetainUserObject, 11030)        \
  X(memory_allocate, cuMemAlloc, 3020)                               \
  X(memory_free, cuMemFree, 3020)                                    \
  X(host_register, cuMemHostRegister, 6050)                          \
  X(host_address, cuMemHostGetDevicePointer, 3020)                   \
  X(memory_set, cuMemsetD8Async, 3020)                               \
  X(memory_upload, cuMemcpyHtoDAsync, 3020)                          \
  X(memory_download, cuMemcpyDtoHAsync, 3020)                        \
  X(pointer_attribute, cuPointerGetAttribute, 4000)                  \
  X(library_load, cuLibraryLoadData, 12000)                          \
  X(library_kernel, cuLibraryGetKernel, 12000)                       \
  X(kernel_function, cuKernelGetFunction, 12000)                     \
  X(function_attribute, cuFuncGetAttribute, 2020)                    \
  X(set_function_attribute, cuFuncSetAttribute, 9000)                \
  X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050)    \
  X(cluster_occupancy, cuOccupancyMaxActiveClusters, 11070)          \
  X(launch_kernel, cuLaunchKernelEx, 11060)

namespace warpfold::runtime {

struct Driver {
#define WF_DECLARE(member, symbol, version) PFN_##symbol##_v##version member = nullptr;
  WF_DRIVER_FUNCTIONS(WF_DECLARE)
#undef WF_DECLARE

  // Null before CUDA 12.5. Their types are spelled out because older headers lack them.
  CUresult (*stream_contexts)(CUstream, CUcontext*, void** green) = nullptr;
  CUresult (*context_of_green)(CUcontext*, void* green) = nullptr;

  PFN_cuGetProcAddress_v12000 get_address = nullptr;
  int version = 0;  // 13000 for CUDA 13.0

  // Throws kNoDevice if the driver lacks it.
  [[nodiscard]] void* find(const char* symbol, int symbol_version) const;

  // Throws unless `result` is success. `action` completes "cannot ...".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS) fail_with(result, action);
  }

 private:
  [[noreturn]] void fail_with(CUresult result, std::string_view action) const;
};

// Loaded but not initialised. Throws kNoDevice, saying what to install.
const Driver& loaded_driver();

// Initialised, with at least one GPU. Throws kNoDevice, also in a child forked after that.
const Driver& driver();

struct Gpu {
  CUdevice handle = 0;
  int architecture = 0;
  std::size_t l2_bytes = 0;
  std::uint32_t multiprocessors = 0;
  std::uint32_t shared_bytes_per_block = 0;
  bool launches_cooperatively = false;
  std::string name;  // with its architecture
};

int gpu_count();
CUdevice gpu_handle(int ordinal);
Gpu query_gpu(CUdevice handle);

// For a green context's stream, that context as an ordinary one.
CUcontext context_of_stream(CUstream stream);

// A green context, or one under MPS, owns only some of its GPU's.
std::uint32_t multiprocessors_of(CUcontext context, const Gpu& gpu);

// "13.0" for 13000.
std::string cuda_version_text(int version);

}  // namespace warpfold::runtime
