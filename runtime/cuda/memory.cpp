#include "runtime/cuda/memory.h"

#include "runtime/fail.h"

namespace warpfold::runtime {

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

DeviceMemory::DeviceMemory(std::size_t bytes) : size_(bytes) {
  const Driver& cuda = driver();
  const RelaxedCaptureScope relaxed;
  cuda.check(cuda.context_current(&context_), "find the current context");
  cuda.check(cuda.memory_allocate(&address_, bytes),
             fmt::format("allocate {} bytes on the GPU", bytes));
  id_ = allocation_id();
}

DeviceMemory::~DeviceMemory() {
  try {
    const RelaxedCaptureScope relaxed;
    // If the context has been destroyed, the address may by now be someone else's.
    if (allocation_id() != id_) return;
    const ContextScope scope(context_);
    driver().memory_free(address_);
  } catch (const std::exception&) {
    return;  // the driver is out of reach, and the memory with it
  }
}

void DeviceMemory::zero(CUstream stream) const {
  driver().check(driver().memory_set(address_, 0, size_, stream), "clear scratch memory");
}

unsigned long long DeviceMemory::allocation_id() const {
  unsigned long long id = 0;
  const CUresult result = driver().pointer_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address_);
  return result == CUDA_SUCCESS ? id : 0;
}

}  // namespace warpfold::runtime
