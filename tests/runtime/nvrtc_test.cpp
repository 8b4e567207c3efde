// Real NVRTC, which needs no GPU.
#include <set>

#include "engine/cli/cache/coverage.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "tests/support/cases.h"
#include "tests/support/planning.h"
#include "tests/support/ptx.h"

namespace warpfold::test {
namespace {

runtime::Stub source_for(const Request& request, int architecture) {
  const View x{nullptr, request.input, {1 << 20}};
  const Partition over = request.block != 0 ? blocks(request.block) : Partition{};
  const View y{nullptr, request.output,
               request.is_scan ? x.shape() : reduced_shape(x.shape(), over)};
  const Op op = op_named(request.op);
  return request.is_scan
             ? stub_of(Invocation(x, y, op, ScanOptions{over, request.exclusive, request.reverse}),
                       architecture)
             : stub_of(Invocation(x, y, op, ReduceOptions{over}), architecture);
}

std::string ptx_of(const Request& request, int architecture) {
  return compile_to_ptx(source_for(request, architecture), architecture);
}

TEST_CASE("every built-in compiles, with no directory to include from") {
  for (const std::string& option : runtime::NvrtcCompiler(std::nullopt).recipe(90).options) {
    CHECK((!option.starts_with("-I") && !contains(option, "include")));
  }
  const std::vector<std::string> names{"sum",
                                       "prod",
                                       "min",
                                       "max",
                                       "minmax",
                                       "and",
                                       "or",
                                       "xor",
                                       "nansum",
                                       "nanmin",
                                       "nanmax",
                                       "argmin",
                                       "argmax",
                                       "min_with_index",
                                       "max_with_index",
                                       "any",
                                       "all",
                                       "count_nonzero",
                                       "mean",
                                       "var",
                                       "dot",
                                       "logsumexp",
                                       "recurrence"};
  in_parallel(names.size() + 1, [&](std::size_t index) {
    const DType half = index % 2 == 0 ? f16 : bf16;
    if (index == names.size()) {
      const View x{nullptr, half, {100}};
      compile_to_ptx(
          stub_of(Invocation({x, x}, x, unused, predicates::masked, SelectOptions{}), 75), 75);
      return;
    }
    const Op op = parse_op(names[index]);
    const bool is_bitwise = op.definition()->source.domain == Domain::kInteger;
    const auto found =
        cli::covering_kernels({{op}, {{is_bitwise ? u8 : half}}, {"scan"}, {"flat"}});
    compile_to_ptx(stub_of(found.kernels.at(0).kernel, 75), 75);
  });
}

TEST_CASE("a cubin comes with its PTX and its use of registers and memory") {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  const runtime::Stub source{"k", "", R"(extern "C" __global__ void k(float* x, int n) {
    __shared__ float shared[64];
    float local[100];
    for (int i = 0; i < 100; ++i) local[i] = x[i];
    shared[threadIdx.x] = local[n];
    __syncthreads();
    *x = shared[3];
  })"};
  const runtime::Binary binary = compiler.compile(source, compiler.recipe(80));
  const runtime::Resources used = binary.resources.value_or(runtime::Resources{});
  CHECK(contains(binary.ptx, ".entry k("));
  CHECK((used.registers >= 8 && used.registers <= 255));
  CHECK(used.shared_bytes == 256);
  CHECK(used.local_bytes == 400);
}

TEST_CASE("the check for spills refuses local memory, and a global variable") {
  const auto refusal = [](const std::string& before, const std::string& body, int architecture) {
    const std::string text =
        before + R"(extern "C" __global__ void k(float* x, int n) {)" + body + '}';
    try {
      compile_without_spills({"k", "planted", text}, architecture);
    } catch (const std::exception& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const std::string indexed =
      "int a[999] = {}; for (int i = 0; i < n; ++i) ++a[int(x[i])]; *x = a[n];";
  for (const int architecture : kArchitectures) {
    CHECK(refusal("", "*x = n;", architecture) == "");
    CHECK(contains(refusal("", indexed, architecture), "uses local memory"));
    CHECK(
        contains(refusal("__device__ float g[9];", "*x = g[n];", architecture), "global variable"));
  }
}

TEST_CASE("every kernel, type and operator compiles for each architecture, without spills") {
  constexpr std::array kOps{"sum", "min", "prod", "max", "and", "or", "xor"};
  constexpr std::array<std::int64_t, 4> kBlocks{0, 3, 1000, 3000};
  std::vector<Request> requests{{.input = u8, .output = i64},
                                {.input = f64, .output = bf16},
                                {.op = "min", .input = f32},
                                {.op = "max", .input = f64}};
  for (std::size_t i = 0; i < kAllTypes.size(); ++i) {
    const bool is_scan = i / 4 % 2 == 0;
    requests.push_back(
        {.is_scan = is_scan,
         .op = kOps[i % (is_real(kAllTypes[i]) ? 4 : 7)],
         .input = kAllTypes[i],
         .block = kBlocks[i % 4] * (i % 4 == 3 ? 8 / static_cast<int>(size_of(kAllTypes[i])) : 1),
         .exclusive = is_scan && i % 3 == 0,
         .reverse = is_scan && i % 2 == 0});
  }
  std::set<std::string> classes;
  for (const Request& request : requests) {
    const std::string text = source_for(request, 90).description;
    for (const char* name : {"lanes share a row", "a block a row", "look-back"}) {
      if (contains(text, name)) classes.insert(text.substr(0, 4) + name);
    }
  }
  CHECK(classes.size() == 6);  // of a scan and of a reduce
  in_parallel(requests.size() * kArchitectures.size(), [&](std::size_t index) {
    const int architecture = kArchitectures[index % kArchitectures.size()];
    compile_without_spills(source_for(requests[index / kArchitectures.size()], architecture),
                           architecture);
  });
}

TEST_CASE("the other kernels and operators compile, without spills") {
  const View x{nullptr, f32, {4096, 4096}};
  const View sliced{nullptr, f16, {4096, 4096}, {5000, -1}};
  const View few{nullptr, f32, {3, 1 << 20}};
  const View row{nullptr, f32, {4096}};
  const View indices{nullptr, i64, {4096}};
  const View count{nullptr, i64, {}};
  const View z{nullptr, complex128, {1 << 20}};
  const Partition ragged = segments({nullptr, i32, {4097}});
  const std::vector<std::function<runtime::Stub(int)>> sources{
      [&](int on) { return stub_of(Invocation(x, x, ops::sum, ScanOptions{.over = axis(0)}), on); },
      [&](int on) {
        return stub_of(
            Invocation({x, x}, x, ops::recurrence, ScanOptions{.over = axis(0), .init = row}), on);
      },
      [&](int on) {
        return stub_of(Invocation(few, few, ops::logsumexp, ScanOptions{.over = axis(0)}), on);
      },
      [&](int on) {
        const View y{nullptr, bf16, {30, 100, 77}};
        return stub_of(Invocation(GradientArrays{{y, y}, y, y, {y, y}}, ops::recurrence,
                                  ScanOptions{.over = axis(1)}),
                       on);
      },
      [&](int on) {
        return stub_of(Invocation({nullptr, f32, {1 << 17, 5}}, {nullptr, i64, {5}}, ops::argmax,
                                  ReduceOptions{.over = axis(0)}),
                       on);
      },
      [&](int on) {
        const View y{nullptr, f32, {300, 777}};
        return stub_of(Invocation(y, y, ops::sum, ScanOptions{.over = axis(0), .reverse = true}),
                       on);
      },
      [&](int on) {
        return stub_of(Invocation(x, row, ops::var, ReduceOptions{.over = axis(0)}), on);
      },
      [&](int on) {
        return stub_of(Invocation(sliced, x, ops::nanmax, ScanOptions{.over = axis(1)}), on);
      },
      [&](int on) {
        return stub_of(Invocation(x, x, ops::mean, ScanOptions{.over = ragged, .reverse = true}),
                       on);
      },
      [&](int on) {
        return stub_of(Invocation(x, indices, ops::argmin, ReduceOptions{.over = ragged}), on);
      },
      [&](int on) {
        return stub_of(
            Invocation(z, z, ops::prod, ScanOptions{.over = head_flags({nullptr, u8, z.shape()})}),
            on);
      },
      [&](int on) {
        return stub_of(
            Invocation(x, row, count, predicates::nonzero, SelectOptions{.indices = indices}), on);
      }};
  in_parallel(sources.size() * kArchitectures.size(), [&](std::size_t index) {
    const int architecture = kArchitectures[index % kArchitectures.size()];
    compile_without_spills(sources[index / kArchitectures.size()](architecture), architecture);
  });
}

TEST_CASE(
    "NVRTC takes narrowing braces and the maths library, and its errors reach the user's line") {
  const auto compile = [](const char* part_of_combine) {
    const Op op({.state = {{"NULL", u8}, {"threadIdx", f32}},
                 .identity = "{0, 0}",
                 .combine = part_of_combine});
    const View x{nullptr, f32, {8}};
    const detail::Blueprint kernel =
        kernels_of(Invocation({x, x}, {x, x}, op, ScanOptions{}).call).at(0);
    try {
      compile_without_spills(stub_of(kernel), 90);
    } catch (const Error& error) {
      return std::string(explained(error, "scan", kernel).what());
    }
    return std::string();
  };
  CHECK(compile("return {l.NULL + r.NULL, 0.5 * max(tanh(l.threadIdx), rsqrtf(r.threadIdx))};") ==
        "");
  CHECK(compile("State s = l;\nreturn s.other;") ==
        "scan: operator 'user' does not compile:\ncombine, line 2: class \"State\" has no member "
        "\"other\"\n"
        "    2 | return s.other;");
  CHECK(
      contains(compile("if (l.NULL == 0) return r;"), "combine, line 1: missing return statement"));
}

TEST_CASE("each architecture polls at device scope, and uses bulk copies only if it has them") {
  for (const int architecture : kArchitectures) {
    CAPTURE(architecture);
    const std::string ptx = ptx_of({.input = f32}, architecture);
    CHECK(contains(ptx, "ld.relaxed.gpu"));
    CHECK(contains(ptx, "st.relaxed.gpu"));
    CHECK(contains(ptx, "ld.shared.v4"));
    CHECK(contains(ptx, "cp.async.bulk.prefetch") == (architecture >= 90));
    CHECK(contains(ptx, "griddepcontrol.wait") == (architecture >= 90));
  }
}

TEST_CASE("a compile error carries the compiler's log") {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  const runtime::Stub broken{"kernel", "a broken kernel", "int x = no_such_name;"};
  check_error([&] { static_cast<void>(compiler.compile(broken, compiler.recipe(90))); },
              ErrorCode::kCompileFailed, "no_such_name");
}

}  // namespace
}  // namespace warpfold::test
