// The kernels of gradients and of sharded calls, as a manifest records them, under real NVRTC.
#include <cstring>
#include <map>

#include "engine/manifest/manifest.h"
#include "tests/support/arrays.h"
#include "tests/support/entries.h"
#include "tests/support/planning.h"
#include "tests/support/ptx.h"

namespace warpfold::test {
namespace {

void make_calls(const Engine& on) {
  const View x{nullptr, f32, {3, 100'000}};
  const View row{nullptr, f32, {3}};
  for (const Op& op : {ops::prod, ops::max, ops::logsumexp}) {
    on.prepare_scan_vjp({x, x, x, x}, op, {.over = axis(1)});
  }
  on.prepare_scan_vjp({{x, x}, x, x, {x, x}, row}, ops::recurrence, {.over = axis(1), .init = row});
  for (const Op& op : {ops::mean, ops::var, ops::prod, ops::min}) {
    on.prepare_reduce_vjp({x, row, row, x}, op, {.over = segments({nullptr, i32, {4}})});
  }
  const auto copy = [](const void* mine, void* all, std::size_t bytes, Stream) {
    std::memcpy(all, mine, bytes);
  };
  Array items = array_of(f32, {1, 2}, on);
  Array total = blank(f32, {}, on);
  on.scan_sharded({{.all_gather = copy, .on_host = true}}, {items.view(), items.view()},
                  items.view(), ops::recurrence, {.reverse = true, .total = total.view()});
}

TEST_CASE_FIXTURE(TemporaryCache, "they are recorded, and compile for a GPU without spills") {
  const std::filesystem::path path = parent.path() / "calls.jsonl";
  const Engine recording({.device = device(), .cache = {.manifest = path}});
  make_calls(recording);
  const detail::Manifest manifest = detail::read_manifest(path);
  CHECK(manifest.bad_lines.empty());
  REQUIRE(manifest.kernels.size() >= recording.stats().misses + recording.stats().disk_hits);
  std::map<std::string, detail::Blueprint> distinct;
  for (const detail::WantedKernel& wanted : manifest.kernels)
    distinct[wanted.kernel.key()] = wanted.kernel;
  const auto source = [&](std::size_t index, int architecture) {
    return stub_of(std::next(distinct.begin(), static_cast<std::ptrdiff_t>(index))->second,
                   architecture);
  };
  CHECK(contains(stub_of(manifest.kernels.at(0).kernel).text, "Fetch::kNext"));
  in_parallel(distinct.size(), [&](std::size_t index) {
    for (const int architecture : {75, 90}) {
      compile_without_spills(source(index, architecture), architecture);
    }
  });
}

}  // namespace
}  // namespace warpfold::test
