#include "runtime/cuda/driver.h"

#include <algorithm>
#include <array>

#include "runtime/backend.h"
#include "runtime/fail.h"
#include "runtime/fork.h"
#include "runtime/shared_library.h"

namespace warpfold::runtime {
namespace {

Driver load_driver() {
  std::string error;
  // The unversioned name may be the toolkit's stub.
  const auto library = SharedLibrary::open("libcuda.so.1", error);
  if (!library) {
    fail(ErrorCode::kNoDevice,
         "no NVIDIA driver found ({}); install one for CUDA 12 or later, or in a container pass "
         "the GPU through",
         error);
  }
  Driver loaded;
  loaded.get_address = library->find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  if (loaded.get_address == nullptr) {
    fail(ErrorCode::kNoDevice, "the NVIDIA driver is older than CUDA 12; upgrade to 525 or later");
  }
#define WF_RESOLVE(member, symbol, version) \
  loaded.member = reinterpret_cast<PFN_##symbol##_v##version>(loaded.find(#symbol, version));
  WF_DRIVER_FUNCTIONS(WF_RESOLVE)
#undef WF_RESOLVE
  loaded.check(loaded.get_version(&loaded.version), "read the driver's version");
  if (loaded.version >= 12050) {
    loaded.stream_contexts =
        reinterpret_cast<decltype(Driver::stream_contexts)>(loaded.find("cuStreamGetCtx", 12050));
    loaded.context_of_green = reinterpret_cast<decltype(Driver::context_of_green)>(
        loaded.find("cuCtxFromGreenCtx", 12040));
  }
  return loaded;
}

const Driver& initialise() {
  const Driver& loaded = loaded_driver();
  const CUresult result = loaded.init(0);
  if (result == CUDA_ERROR_NO_DEVICE) {
    fail(ErrorCode::kNoDevice,
         "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  try {
    loaded.check(result, "initialise the NVIDIA driver");
  } catch (const Error& error) {
    fail(ErrorCode::kNoDevice,
         "{}; check nvidia-smi, and that this process is not a fork of one that used CUDA",
         error.what());
  }
  return loaded;
}

}  // namespace

void* Driver::find(const char* symbol, int symbol_version) const {
  void* address = nullptr;
  // An unknown symbol gives success and a null pointer.
  get_address(symbol, &address, symbol_version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (address == nullptr) {
    fail(ErrorCode::kNoDevice, "the NVIDIA driver has no {}; upgrade it", symbol);
  }
  return address;
}

void Driver::fail_with(CUresult result, std::string_view action) const {
  const char* name = nullptr;
  const char* text = nullptr;
  error_name(result, &name);
  error_string(result, &text);
  const std::string message =
      fmt::format("cannot {}: {} ({})", action, text != nullptr ? text : "unknown error",
                  name != nullptr ? name : std::to_string(result));
  constexpr std::array kOfBinaries{CUDA_ERROR_INVALID_IMAGE,
                                   CUDA_ERROR_NO_BINARY_FOR_GPU,
                                   CUDA_ERROR_INVALID_PTX,
                                   CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                                   CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                                   CUDA_ERROR_JIT_COMPILATION_DISABLED,
                                   CUDA_ERROR_INVALID_SOURCE,
                                   CUDA_ERROR_NOT_FOUND};
  if (std::ranges::count(kOfBinaries, result) != 0) throw BadBinary(message);
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::kOutOfMemory : ErrorCode::kDevice,
              message);
}

const Driver& loaded_driver() {
  static const Driver loaded = load_driver();
  return loaded;
}

const Driver& driver() {
  enter_library();
  static const Driver& initialised = initialise();
  return initialised;
}

int gpu_count() {
  int count = 0;
  driver().check(driver().device_count(&count), "count the GPUs");
  return count;
}

CUdevice gpu_handle(int ordinal) {
  const int count = gpu_count();
  if (ordinal < 0 || ordinal >= count) {
    fail(ErrorCode::kNoDevice, "there is no GPU {}: the driver sees {}, numbered from 0", ordinal,
         count);
  }
  CUdevice handle = 0;
  driver().check(driver().device_get(&handle, ordinal), "find the GPU");
  return handle;
}

Gpu query_gpu(CUdevice handle) {
  const Driver& cuda = driver();
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cuda.check(cuda.device_attribute(&value, which, handle), "query the GPU");
    return value;
  };
  std::array<char, 256> name{};
  cuda.check(cuda.device_name(name.data(), name.size() - 1, handle), "query the GPU");
  const int architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return {
      handle,
      architecture,
      static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      static_cast<std::uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      static_cast<std::uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
      attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0,
      fmt::format("{} (sm_{})", name.data(), architecture)};
}

// From CUDA 12.5 to 12.9 the first version of cuStreamGetCtx refuses a green context's stream.
CUcontext context_of_stream(CUstream stream) {
  constexpr std::string_view kAction = "find the stream's context";
  const Driver& cuda = driver();
  CUcontext context = nullptr;
  void* green = nullptr;
  cuda.check(cuda.stream_contexts != nullptr ? cuda.stream_contexts(stream, &context, &green)
                                             : cuda.stream_context(stream, &context),
             kAction);
  if (green != nullptr) cuda.check(cuda.context_of_green(&context, green), kAction);
  return context;
}

std::uint32_t multiprocessors_of([[maybe_unused]] CUcontext context, const Gpu& gpu) {
#if CUDA_VERSION >= 12040
  // Older drivers lack it, and green contexts too.
  void* address = nullptr;
  driver().get_address("cuCtxGetDevResource", &address, 12040, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                       nullptr);
  const auto resource_of = reinterpret_cast<PFN_cuCtxGetDevResource_v12040>(address);
  CUdevResource owned{};
  if (resource_of != nullptr &&
      resource_of(context, &owned, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
      owned.sm.smCount != 0) {
    return std::min(owned.sm.smCount, gpu.multiprocessors);
  }
#endif
  return gpu.multiprocessors;
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace warpfold::runtime
