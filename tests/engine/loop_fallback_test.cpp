// A driver that promises room for a cooperative grid, and then refuses it.
#include "engine/access.h"
#include "engine/engine_state.h"
#include "runtime/emulator/emulator_backend.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

using runtime::Queue;

// The emulator with two blocks resident, which claims that many more can be.
class Boastful final : public runtime::Backend {
 public:
  runtime::Residency residency(const Queue& queue, runtime::Kernel kernel, std::uint32_t threads,
                               std::uint32_t shared_bytes) override {
    runtime::Residency claimed = real_->residency(queue, kernel, threads, shared_bytes);
    claimed.cooperative_blocks = 100;
    return claimed;
  }

  Queue queue(Stream stream) override { return real_->queue(stream); }
  std::string device_name(const Queue& queue) override { return real_->device_name(queue); }
  bool is_capturing(const Queue& queue) override { return real_->is_capturing(queue); }
  const runtime::Compiler& compiler() override { return real_->compiler(); }
  runtime::Kernel load(const std::string& binary, const std::string& symbol) override {
    return real_->load(binary, symbol);
  }
  std::shared_ptr<void> prepare(const Queue& queue, runtime::Kernel kernel,
                                runtime::ScratchKind kind, std::size_t bytes) override {
    return real_->prepare(queue, kernel, kind, bytes);
  }
  void launch(const Queue& queue, runtime::Kernel kernel, const runtime::Launch& launch) override {
    real_->launch(queue, kernel, launch);
  }
  void synchronize(const Queue& queue) override { real_->synchronize(queue); }
  std::shared_ptr<void> allocate(const Queue& queue, std::size_t bytes) override {
    return real_->allocate(queue, bytes);
  }
  void upload(const Queue& queue, void* to, const void* host, std::size_t bytes) override {
    real_->upload(queue, to, host, bytes);
  }
  void download(const Queue& queue, void* host, const void* from, std::size_t bytes) override {
    real_->download(queue, host, from, bytes);
  }

 private:
  std::unique_ptr<Backend> real_ = runtime::make_emulator_backend({.resident_blocks = 2});
};

TEST_CASE("a refused cooperative launch falls back to enrolment, unless it was forced") {
  const auto boastful = detail::Access::make<Engine>(std::make_shared<detail::EngineState>(
      EngineOptions{}, detail::Tuning{}, std::make_unique<Boastful>()));
  const auto result = [](const Engine& on, GridSync sync) {
    std::vector<float> x = feedback_input(1000);
    run_loop(feedback_loop(), {{"x", {x.data(), f32, {x.size()}}}, {"wanted", 3}},
             {.blocks = 7, .threads = 64, .sync = sync}, on);
    return x;
  };
  check_error([&] { result(boastful, GridSync::kCooperative); }, ErrorCode::kUnsupported,
              "cannot make 7 blocks resident");
  const std::vector<float> expected =
      result(Engine({.device = Device::emulator()}), GridSync::kCooperative);
  CHECK((result(boastful, GridSync::kAutomatic) == expected));
  CHECK(boastful.stats().launches == 1);
}

}  // namespace
}  // namespace warpfold::test
