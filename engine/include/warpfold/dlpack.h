// Views of DLPack tensors. Include your own dlpack.h, of any version: this header needs none, so it
// cannot clash with a framework's copy.
#pragma once

#include <warpfold/device.h>
#include <warpfold/export.h>
#include <warpfold/view.h>

#include <cstdint>
#include <string_view>

namespace warpfold {
namespace detail {

struct DlpackTensor {
  void* data;
  std::uint64_t byte_offset;
  int device_type;
  int device_id;
  int type_code;
  int type_bits;
  int type_lanes;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t flags;
};

WARPFOLD_API void check_dlpack_version(std::uint32_t major, std::string_view name);
WARPFOLD_API View view_of(const DlpackTensor& tensor, const Device& device, std::string_view name);

template <class Tensor>
DlpackTensor fields_of(const Tensor& tensor, std::uint64_t flags) {
  return {tensor.data,
          tensor.byte_offset,
          static_cast<int>(tensor.device.device_type),
          tensor.device.device_id,
          tensor.dtype.code,
          tensor.dtype.bits,
          tensor.dtype.lanes,
          tensor.ndim,
          tensor.shape,
          tensor.strides,
          flags};
}

}  // namespace detail

// Takes a DLTensor, a DLManagedTensor or a DLManagedTensorVersioned, whose read-only flag it keeps.
// The view borrows the items, and the tensor stays the caller's to delete. It throws, calling the
// tensor `name`, if its type has no DType or an engine on `device` could not reach it.
template <class Tensor>
[[nodiscard]] View from_dlpack(const Tensor& tensor, const Device& device,
                               std::string_view name = "tensor") {
  if constexpr (requires { tensor.version; }) {
    detail::check_dlpack_version(tensor.version.major, name);
    return detail::view_of(detail::fields_of(tensor.dl_tensor, tensor.flags), device, name);
  } else if constexpr (requires { tensor.dl_tensor; }) {
    return detail::view_of(detail::fields_of(tensor.dl_tensor, 0), device, name);
  } else {
    return detail::view_of(detail::fields_of(tensor, 0), device, name);
  }
}

}  // namespace warpfold
