// Built as libcuda.so.1. It runs no kernel, and answers as the driver of another machine would.
//
// STAND_IN_GPUS lists the GPUs' architectures, and STAND_IN_VERSION is the driver's version. The
// stream kGreenStream belongs to a green context of GPU 0.
#include "tests/child/stand_in_driver.h"

#include <cuda.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace warpfold::test::stand_in {
namespace {

// A primary context's handle is its GPU's number after this.
constexpr std::uintptr_t kFirstPrimary = 0x100;
constexpr std::uintptr_t kGreenContext = 0x200;
constexpr std::uintptr_t kAnyKernel = 0x300;

std::vector<int> numbers_in(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream words(text != nullptr ? text : "");
  std::vector<int> numbers;
  for (int number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

int version() { return numbers_in("STAND_IN_VERSION").at(0); }

CUcontext primary(CUdevice gpu) { return std::bit_cast<CUcontext>(kFirstPrimary + gpu); }
CUcontext green() { return std::bit_cast<CUcontext>(kGreenContext); }
bool is_green(CUstream stream) { return std::bit_cast<std::uintptr_t>(stream) == kGreenStream; }

thread_local std::vector<CUcontext> current;

template <class Value, class Answer>
CUresult give(Value* place, Answer answer) {
  *place = static_cast<Value>(answer);
  return CUDA_SUCCESS;
}

CUresult attribute(int* value, CUdevice_attribute which, CUdevice gpu) {
  const int architecture = numbers_in("STAND_IN_GPUS").at(gpu);
  const std::map<CUdevice_attribute, int> known{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architecture % 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1}};
  return give(value, known.at(which));
}

CUresult first_stream_context(CUstream stream, CUcontext* context) {
  if (!is_green(stream)) return give(context, primary(0));
  return version() >= 12050 && version() < 13000 ? CUDA_ERROR_NOT_SUPPORTED
                                                 : give(context, green());
}

CUresult second_stream_context(CUstream stream, CUcontext* context, void** green_context) {
  *green_context = is_green(stream) ? green() : nullptr;
  return give(context, primary(0));
}

template <class Lambda>
void* address_of(Lambda lambda) {
  return reinterpret_cast<void*>(+lambda);
}

void* find(const std::string& symbol, int symbol_version) {
  if (symbol_version > version()) return nullptr;
  if (symbol == "cuStreamGetCtx") {
    return symbol_version >= 12050 ? reinterpret_cast<void*>(&second_stream_context)
                                   : reinterpret_cast<void*>(&first_stream_context);
  }
  static const std::map<std::string, void*> functions {
    {"cuDriverGetVersion", address_of([](int* found) { return give(found, version()); })},
        {"cuDeviceGetCount",
         address_of([](int* count) { return give(count, numbers_in("STAND_IN_GPUS").size()); })},
        {"cuDeviceGet", address_of([](CUdevice* gpu, int ordinal) { return give(gpu, ordinal); })},
        {"cuDeviceGetName", address_of([](char* name, int room, CUdevice) {
           std::strncpy(name, "Stand-in", room);
           return CUDA_SUCCESS;
         })},
        {"cuDeviceGetAttribute", reinterpret_cast<void*>(&attribute)},
        {"cuDevicePrimaryCtxRetain",
         address_of([](CUcontext* context, CUdevice gpu) { return give(context, primary(gpu)); })},
        {"cuCtxGetCurrent", address_of([](CUcontext* context) {
           return give(context, current.empty() ? nullptr : current.back());
         })},
        {"cuCtxPushCurrent", address_of([](CUcontext context) {
           current.push_back(context);
           return CUDA_SUCCESS;
         })},
        {"cuCtxPopCurrent", address_of([](CUcontext* /*popped*/) {
           current.pop_back();
           return CUDA_SUCCESS;
         })},
        {"cuCtxGetId", address_of([](CUcontext context, unsigned long long* id) {
           return give(id, std::bit_cast<std::uintptr_t>(context));
         })},
        {"cuCtxGetDevice", address_of([](CUdevice* gpu) {
           return give(gpu, std::bit_cast<std::uintptr_t>(current.back()) % kFirstPrimary);
         })},
        {"cuLibraryGetKernel", address_of([](CUkernel* kernel, CUlibrary, const char*) {
           return give(kernel, std::bit_cast<CUkernel>(kAnyKernel));
         })},
        {"cuCtxFromGreenCtx",
         address_of([](CUcontext* context, void* given) { return give(context, given); })},
#if CUDA_VERSION >= 12040
        {"cuCtxGetDevResource", address_of([](CUcontext context, CUdevResource* owned, int) {
           return give(&owned->sm.smCount,
                       context == green() ? kGreenMultiprocessors : kMultiprocessors);
         })},
#endif
        {"cuOccupancyMaxActiveBlocksPerMultiprocessor",
         address_of([](int* blocks, CUfunction, int, std::size_t) {
           return give(blocks, kBlocksPerMultiprocessor);
         })},
    {
      "cuOccupancyMaxActiveClusters",
          address_of([](int* clusters, CUfunction, const CUlaunchConfig* config) {
            return give(clusters, kMultiprocessors / kGroupMultiprocessors *
                                      (kGroupMultiprocessors * kBlocksPerMultiprocessor /
                                       config->attrs->value.clusterDim.x));
          })
    }
  };
  const auto found = functions.find(symbol);
  // Any other succeeds, and leaves its results as they were.
  return found != functions.end() ? found->second : address_of([] { return CUDA_SUCCESS; });
}

}  // namespace
}  // namespace warpfold::test::stand_in

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] CUresult cuGetProcAddress_v2(
    const char* symbol, void** address, int version, cuuint64_t /*flags*/,
    CUdriverProcAddressQueryResult* /*status*/) {
  *address = warpfold::test::stand_in::find(symbol, version);
  return CUDA_SUCCESS;
}
