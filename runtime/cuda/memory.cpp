#include "runtime/cuda/memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

template <class Value>
std::optional<Value> attribute_of(const void* data, CUpointer_attribute which) {
  Value value{};
  const CUresult result =
      driver().pointer_attribute(&value, which, reinterpret_cast<CUdeviceptr>(data));
  return result == CUDA_SUCCESS ? std::optional(value) : std::nullopt;
}

// Unique in the process, or 0 if nothing is allocated at the address.
unsigned long long allocation_id(const void* data) {
  return attribute_of<unsigned long long>(data, CU_POINTER_ATTRIBUTE_BUFFER_ID).value_or(0);
}

void free_on_device(void* data, CUcontext context, unsigned long long id) {
  try {
    const RelaxedCaptureScope relaxed;
    // If the context has been destroyed, the address may by now be someone else's.
    if (allocation_id(data) != id) return;
    const ContextScope scope(context);
    driver().memory_free(reinterpret_cast<CUdeviceptr>(data));
  } catch (const std::exception&) {
    return;  // the driver is out of reach, and the memory with it
  }
}

}  // namespace

std::optional<int> gpu_holding(const void* data) {
  return attribute_of<int>(data, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
}

bool is_shared_by_gpus(const void* data) {
  return attribute_of<unsigned>(data, CU_POINTER_ATTRIBUTE_IS_MANAGED).value_or(0) != 0 ||
         attribute_of<unsigned>(data, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_HOST;
}

// The kernel reads the byte, so an address that cannot be read is an error and not a signal.
bool is_readable_by_host(const void* data) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const bool is_readable = ::write(ends[1], data, 1) == 1;
  for (const int end : ends) ::close(end);
  return is_readable;
}

void zero_memory(void* data, std::size_t bytes, CUstream stream) {
  driver().check(driver().memory_set(reinterpret_cast<CUdeviceptr>(data), 0, bytes, stream),
                 "clear scratch memory");
}

ContextScope::ContextScope(CUcontext context) : cuda_(driver()) {
  CUcontext current = nullptr;
  cuda_.check(cuda_.context_current(&current), "find the current context");
  if (current == context) return;
  cuda_.check(cuda_.context_push(context), "enter the stream's context");
  pushed_ = true;
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed_) cuda_.context_pop(&popped);
}

std::shared_ptr<void> allocate_on_device(std::size_t bytes) {
  const Driver& cuda = driver();
  const RelaxedCaptureScope relaxed;
  CUcontext context = nullptr;
  CUdeviceptr address = 0;
  cuda.check(cuda.context_current(&context), "find the current context");
  cuda.check(cuda.memory_allocate(&address, bytes),
             fmt::format("allocate {} bytes on the GPU", bytes));
  void* data = std::bit_cast<void*>(address);
  return {data, [context, id = allocation_id(data)](void* memory) {
            free_on_device(memory, context, id);
          }};
}

}  // namespace warpfold::runtime
