#include "engine/run/engine_state.h"
#include "runtime/fail.h"

namespace warpfold {

struct detail::BufferState {
  std::shared_ptr<EngineState> engine;  // first, so that its context outlives the memory
  std::shared_ptr<void> memory;
  std::size_t size;
};

namespace {

void check_copy(std::string_view call, const Buffer& buffer, const void* host, std::size_t bytes) {
  if (bytes > buffer.size_bytes()) {
    runtime::fail(ErrorCode::kInvalidArgument, "{}: {} bytes are more than the buffer's {}", call,
                  bytes, buffer.size_bytes());
  }
  if (host == nullptr) runtime::fail(ErrorCode::kInvalidArgument, "{}: host pointer is null", call);
}

}  // namespace

Buffer Engine::allocate(std::size_t bytes) const {
  if (bytes == 0) return {};
  runtime::Backend& backend = state_->backend();
  return Buffer(std::make_unique<detail::BufferState>(
      detail::BufferState{state_, backend.allocate(backend.queue(nullptr), bytes), bytes}));
}

Buffer::Buffer() noexcept = default;
Buffer::Buffer(std::unique_ptr<detail::BufferState> state) noexcept : state_(std::move(state)) {}
Buffer::Buffer(Buffer&&) noexcept = default;
Buffer& Buffer::operator=(Buffer&&) noexcept = default;
Buffer::~Buffer() = default;

void* Buffer::data() noexcept { return state_ ? state_->memory.get() : nullptr; }
const void* Buffer::data() const noexcept { return state_ ? state_->memory.get() : nullptr; }
std::size_t Buffer::size_bytes() const noexcept { return state_ ? state_->size : 0; }

void Buffer::upload(const void* host, std::size_t bytes, Stream stream) {
  if (bytes == 0) return;
  check_copy("upload", *this, host, bytes);
  runtime::Backend& backend = state_->engine->backend();
  backend.upload(backend.queue(stream), data(), host, bytes);
}

void Buffer::download(void* host, std::size_t bytes, Stream stream) const {
  if (bytes == 0) return;
  check_copy("download", *this, host, bytes);
  runtime::Backend& backend = state_->engine->backend();
  backend.download(backend.queue(stream), host, data(), bytes);
}

}  // namespace warpfold
