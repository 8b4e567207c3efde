// Views of DLPack's own structs.
#include <dlpack/dlpack.h>

#include "tests/support/arrays.h"

namespace warpfold::test {
namespace {

// Older copies of dlpack.h lack DLManagedTensorVersioned.
struct Versioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  std::uint64_t flags;
  DLTensor dl_tensor;
};

DLTensor tensor_of(void* data, Shape& shape, DLDeviceType place,
                   DLDataType type = {kDLInt, 32, 1}) {
  return {data, {place, 0}, static_cast<int>(shape.size()), type, shape.data(), nullptr, 0};
}

TEST_CASE("a tensor is scanned where it lies, with its offset and strides") {
  Buffer buffer = to_device(std::vector<std::int32_t>{9, 1, 2, 3, 4, 5, 6});
  Shape shape{3, 2};
  Shape strides{1, 3};
  DLManagedTensor managed{tensor_of(buffer.data(), shape, on_gpu() ? kDLCUDA : kDLCPU), {}, {}};
  managed.dl_tensor.strides = strides.data();
  managed.dl_tensor.byte_offset = 4;
  Array y = blank(i32, shape);
  engine().scan(from_dlpack(managed, engine().device()), y.view(), ops::sum);
  check_values(y, {1, 5, 7, 12, 15, 21});

  const Versioned read_only{{1, 3}, 1, managed.dl_tensor};
  check_error([&] { engine().scan(y.view(), from_dlpack(read_only, device()), ops::sum); },
              ErrorCode::kInvalidArgument, "output is read-only");
}

TEST_CASE("each of DLPack's types has its own") {
  Shape none;
  const auto type_of = [&](std::uint8_t code, std::uint8_t bits) {
    return from_dlpack(tensor_of(nullptr, none, kDLCUDA, {code, bits, 1}), Device::cuda()).dtype();
  };
  CHECK(type_of(kDLInt, 8) == i8);
  CHECK(type_of(kDLUInt, 64) == u64);
  CHECK(type_of(kDLFloat, 16) == f16);
  CHECK(type_of(kDLBfloat, 16) == bf16);
  CHECK(type_of(kDLComplex, 128) == complex128);
  CHECK(type_of(6, 8) == boolean);
}

TEST_CASE("a tensor that cannot be used is refused by its name") {
  Shape shape{2};
  Shape deep(9, 1);
  const auto refused = [](const auto& tensor, const Device& on, std::string_view text,
                          ErrorCode code = ErrorCode::kInvalidArgument) {
    check_error([&] { static_cast<void>(from_dlpack(tensor, on, "gates")); }, code, text);
  };
  const DLTensor on_gpu_0 = tensor_of(nullptr, shape, kDLCUDA);
  refused(tensor_of(nullptr, shape, kDLCPU), Device::cuda(), "gates is in host memory");
  refused(on_gpu_0, Device::emulator(), "gates is on GPU 0, but the emulator");
  refused(on_gpu_0, Device::cuda(1), "gates is on GPU 0, but the engine is for GPU 1");
  refused(tensor_of(nullptr, shape, kDLROCM), Device::cuda(), "not CUDA");
  refused(tensor_of(nullptr, deep, kDLCUDA), Device::cuda(), "gates has 9 dimensions");
  for (const DLDataType type : {DLDataType{kDLFloat, 8, 1}, {kDLFloat, 32, 4}, {kDLInt, 4, 1}}) {
    refused(tensor_of(nullptr, shape, kDLCUDA, type), Device::cuda(),
            "gates has an unsupported type", ErrorCode::kUnsupported);
  }
  refused(Versioned{{2, 0}, 0, on_gpu_0}, Device::cuda(), "version 2", ErrorCode::kUnsupported);
}

}  // namespace
}  // namespace warpfold::test
