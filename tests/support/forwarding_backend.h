// A real backend, for a test to put a fault into by overriding one call.
#pragma once

#include "engine/run/engine_state.h"

namespace warpfold::test {

class ForwardingBackend : public runtime::Backend {
 public:
  using Queue = runtime::Queue;

  explicit ForwardingBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  Queue queue(Stream stream) override { return real_->queue(stream); }
  std::string device_name(const Queue& queue) override { return real_->device_name(queue); }
  bool is_capturing(const Queue& queue) override { return real_->is_capturing(queue); }
  std::optional<std::string> out_of_reach(const Queue& queue, const void* data) override {
    return real_->out_of_reach(queue, data);
  }
  const runtime::Compiler& compiler() override { return real_->compiler(); }
  runtime::LoadedKernel load(const std::string& binary, const std::string& symbol) override {
    return real_->load(binary, symbol);
  }
  runtime::Residency residency(const Queue& queue, runtime::LoadedKernel kernel,
                               const runtime::BlockNeeds& needs) override {
    return real_->residency(queue, kernel, needs);
  }
  std::shared_ptr<void> prepare(const Queue& queue, runtime::LoadedKernel kernel,
                                runtime::ScratchKind kind, std::size_t bytes) override {
    return real_->prepare(queue, kernel, kind, bytes);
  }
  void launch(const Queue& queue, runtime::LoadedKernel kernel,
              const runtime::Launch& launch) override {
    real_->launch(queue, kernel, launch);
  }
  void synchronize(const Queue& queue) override { real_->synchronize(queue); }
  std::shared_ptr<void> allocate(const Queue& queue, std::size_t bytes) override {
    return real_->allocate(queue, bytes);
  }
  std::shared_ptr<void> borrow(const Queue& queue, std::size_t bytes) override {
    return real_->borrow(queue, bytes);
  }
  void give_to_graph(const Queue& queue, std::shared_ptr<void> memory, std::size_t bytes) override {
    real_->give_to_graph(queue, std::move(memory), bytes);
  }
  void upload(const Queue& queue, void* to, const void* host, std::size_t bytes) override {
    real_->upload(queue, to, host, bytes);
  }
  void download(const Queue& queue, void* host, const void* from, std::size_t bytes) override {
    real_->download(queue, host, from, bytes);
  }

 private:
  std::unique_ptr<Backend> real_;
};

inline Engine engine_over(std::unique_ptr<runtime::Backend> backend,
                          const EngineOptions& options = {}) {
  return Engine(
      std::make_shared<detail::EngineState>(options, detail::Tuning{}, std::move(backend)));
}

}  // namespace warpfold::test
