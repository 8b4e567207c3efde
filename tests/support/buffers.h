// Vectors to a device and back.
#pragma once

#include <warpfold/warpfold.h>

#include <vector>

namespace warpfold::test {

template <class T>
Buffer to_device(const std::vector<T>& values, const Engine& owner) {
  Buffer buffer = owner.allocate(values.size() * sizeof(T));
  buffer.upload(values.data(), buffer.size_bytes());
  return buffer;
}

template <class T>
std::vector<T> to_host(const Buffer& buffer, Stream stream = nullptr) {
  std::vector<T> values(buffer.size_bytes() / sizeof(T));
  buffer.download(values.data(), buffer.size_bytes(), stream);
  return values;
}

// The whole buffer, in one dimension.
inline View view_of(Buffer& buffer, DType type) {
  return {buffer.data(), type, {buffer.size_bytes() / size_of(type)}};
}

}  // namespace warpfold::test
