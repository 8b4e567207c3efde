#include <warpfold/dlpack.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;

// DLPack's own numbers, which it never changes.
enum DeviceType { kCpu = 1, kCuda = 2, kPinned = 3, kManaged = 13 };
constexpr int kBfloatCode = 4;
constexpr std::array<int, 5> kCodeOfKind{6, 0, 1, 2, 5};  // in the order of TypeKind
constexpr std::uint64_t kReadOnlyFlag = 1;

DType type_of(const DlpackTensor& tensor, std::string_view name) {
  for (const TypeTraits& traits : kTypes) {
    const int code =
        traits.type == bf16 ? kBfloatCode : kCodeOfKind.at(static_cast<std::size_t>(traits.kind));
    if (code == tensor.type_code && std::cmp_equal(8 * traits.size, tensor.type_bits) &&
        tensor.type_lanes == 1) {
      return traits.type;
    }
  }
  fail(ErrorCode::kUnsupported, "{} has an unsupported type: DLPack's code {}, {} bits, {} lanes",
       name, tensor.type_code, tensor.type_bits, tensor.type_lanes);
}

void check_device(const DlpackTensor& tensor, const Device& device, std::string_view name) {
  const int type = tensor.device_type;
  if (type == kPinned || type == kManaged) return;
  if (type != kCpu && type != kCuda) {
    fail(ErrorCode::kInvalidArgument, "{} is on DLPack's device type {}, which is not CUDA", name,
         type);
  }
  if (type == kCpu && !device.is_emulator()) {
    fail(ErrorCode::kInvalidArgument,
         "{} is in host memory, but the engine is for a GPU; copy it there first", name);
  }
  if (type == kCuda && device.is_emulator()) {
    fail(ErrorCode::kInvalidArgument, "{} is on GPU {}, but the emulator needs host memory", name,
         tensor.device_id);
  }
  if (const int wanted = device.ordinal().value_or(tensor.device_id); wanted != tensor.device_id) {
    fail(ErrorCode::kInvalidArgument, "{} is on GPU {}, but the engine is for GPU {}", name,
         tensor.device_id, wanted);
  }
}

}  // namespace

void check_dlpack_version(std::uint32_t major, std::string_view name) {
  if (major == 1) return;
  fail(ErrorCode::kUnsupported, "{} is of DLPack version {}, and this release reads version 1",
       name, major);
}

View view_of(const DlpackTensor& tensor, const Device& device, std::string_view name) {
  check_device(tensor, device, name);
  const DType type = type_of(tensor, name);
  if (tensor.rank < 0 || std::cmp_greater(tensor.rank, kMaxRank)) {
    fail(ErrorCode::kInvalidArgument, "{} has {} dimensions; the limit is {}", name, tensor.rank,
         kMaxRank);
  }
  if (tensor.rank != 0 && tensor.shape == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{} has {} dimensions, but no shape", name, tensor.rank);
  }
  const auto dims = [&](const std::int64_t* values) {
    return values != nullptr ? Dims(std::span(values, tensor.rank)) : Dims{};
  };
  void* first =
      tensor.data != nullptr ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  if ((tensor.flags & kReadOnlyFlag) == 0) {
    return {first, type, dims(tensor.shape), dims(tensor.strides)};
  }
  return {static_cast<const void*>(first), type, dims(tensor.shape), dims(tensor.strides)};
}

}  // namespace warpfold::detail
