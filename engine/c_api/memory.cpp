// The C functions of buffers and of DLPack's tensors.
#include "engine/c_api/convert.h"

using namespace warpfold;
using namespace warpfold::c_api;

namespace {

// The layouts of DLTensor and DLManagedTensorVersioned, so that the library needs no dlpack.h.
struct PlainTensor {
  void* data;
  struct {
    std::int32_t device_type;
    std::int32_t device_id;
  } device;
  std::int32_t ndim;
  struct {
    std::uint8_t code;
    std::uint8_t bits;
    std::uint16_t lanes;
  } dtype;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct VersionedTensor {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_context;
  void (*deleter)(void*);
  std::uint64_t flags;
  PlainTensor dl_tensor;
};

PlainTensor plain_part(const PlainTensor& tensor) { return tensor; }
PlainTensor plain_part(const VersionedTensor& tensor) { return tensor.dl_tensor; }

template <class Tensor>
wf_status view_of_tensor(const wf_engine* engine, const void* tensor, wf_view* view) {
  return guarded([&] {
    const Tensor& given = required(static_cast<const Tensor*>(tensor), "tensor");
    const View checked = from_dlpack(given, held(engine).device());
    const PlainTensor plain = plain_part(given);
    required(view, "view") = {
        .data = const_cast<void*>(checked.data()),
        .dtype = from_type(checked.dtype()) | (checked.read_only() ? WF_READ_ONLY : 0),
        .rank = plain.ndim,
        .shape = plain.shape,
        .strides = plain.strides};
  });
}

}  // namespace

wf_status wf_buffer_create(const wf_engine* engine, size_t bytes, wf_buffer** buffer) {
  return create(buffer, [&] { return held(engine).allocate(bytes); });
}

void wf_buffer_destroy(wf_buffer* buffer) { delete buffer; }

void* wf_buffer_data(wf_buffer* buffer) {
  return buffer != nullptr ? buffer->value.data() : nullptr;
}

size_t wf_buffer_size(const wf_buffer* buffer) {
  return buffer != nullptr ? buffer->value.size_bytes() : 0;
}

wf_status wf_buffer_upload(wf_buffer* buffer, const void* host, size_t bytes, void* stream) {
  return guarded([&] { held(buffer).upload(host, bytes, to_stream(stream)); });
}

wf_status wf_buffer_download(const wf_buffer* buffer, void* host, size_t bytes, void* stream) {
  return guarded([&] { held(buffer).download(host, bytes, to_stream(stream)); });
}

wf_status wf_from_dlpack(const wf_engine* engine, const void* tensor, wf_view* view) {
  return view_of_tensor<PlainTensor>(engine, tensor, view);
}

wf_status wf_from_dlpack_versioned(const wf_engine* engine, const void* tensor, wf_view* view) {
  return view_of_tensor<VersionedTensor>(engine, tensor, view);
}
