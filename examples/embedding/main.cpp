// The program of docs/embedding.md: a recurrent layer and its gradient, in a captured graph.
// With no GPU it ends with 77.
#include <cuda_runtime_api.h>
#include <warpfold/warpfold.h>

#include <cmath>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

namespace wf = warpfold;

constexpr std::size_t kRows = 8;
constexpr std::size_t kLength = 100'000;

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

wf::Engine make_engine(int gpu) {
  const auto log = [](wf::LogLevel, std::string_view text) { std::clog << text << '\n'; };
  const auto allocate = [](std::size_t bytes, cudaStream_t stream) {
    void* data = nullptr;
    return cudaMallocAsync(&data, bytes, stream) == cudaSuccess ? data : nullptr;
  };
  const auto free = [](void* data, std::size_t, cudaStream_t stream) {
    cudaFreeAsync(data, stream);
  };
  return wf::Engine(
      {.device = wf::Device::cuda(gpu), .logger = log, .allocator = {allocate, free}});
}

// It stands for a framework's tensor.
class Tensor {
 public:
  explicit Tensor(float value) {
    check(cudaMalloc(&data_, kRows * kLength * sizeof(float)));
    const std::vector<float> values(kRows * kLength, value);
    check(cudaMemcpy(data_, values.data(), values.size() * sizeof(float), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  }
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  ~Tensor() { cudaFree(data_); }

  [[nodiscard]] wf::View view() const { return {data_, wf::f32, {kRows, kLength}}; }

  void expect(const char* name, std::size_t item, float wanted) const {
    float value = 0;
    check(cudaMemcpy(&value, static_cast<float*>(data_) + item, sizeof(value), cudaMemcpyDefault));
    std::cout << name << '[' << item << "] = " << value << '\n';
    if (!(std::abs(value - wanted) < 1e-5F)) throw std::runtime_error("that is wrong");
  }

 private:
  void* data_ = nullptr;
};

void run() {
  const wf::Engine engine = make_engine(0);
  const Tensor a(0.5F);
  const Tensor b(1);
  const Tensor h(0);
  const Tensor dh(1);
  const Tensor da(0);
  const Tensor db(0);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  const wf::ScanOptions options{.over = wf::axis(1), .stream = stream};
  const wf::GradientArrays gradients{.inputs = {a.view(), b.view()},
                                     .outputs = h.view(),
                                     .output_gradients = dh.view(),
                                     .input_gradients = {da.view(), db.view()}};
  const wf::Plan forward =
      engine.plan_scan(gradients.inputs, gradients.outputs, wf::ops::recurrence, options);
  engine.prepare_scan_vjp(gradients, wf::ops::recurrence, options);

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  forward.launch(gradients.inputs, gradients.outputs);
  engine.scan_vjp(gradients, wf::ops::recurrence, options);
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t step = nullptr;
  check(cudaGraphInstantiate(&step, graph, 0));
  for (int i = 0; i < 10; ++i) check(cudaGraphLaunch(step, stream));

  check(cudaStreamSynchronize(stream));
  h.expect("h", kLength - 1, 2);
  db.expect("db", 0, 2);
  da.expect("da", kLength / 2, 4);
  check(cudaGraphExecDestroy(step));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
}

}  // namespace

int main() try {
  if (const auto why = wf::why_unusable(wf::Device::cuda())) {
    std::cout << "skipped: " << *why << '\n';
    return 77;
  }
  run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
