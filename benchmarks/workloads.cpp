#include "benchmarks/workloads.h"

namespace warpfold::bench {
namespace {

constexpr std::int64_t kItems = std::int64_t{1} << 28;

Workload scan(const char* id, std::int64_t length) { return {id, true, kItems / length, length}; }
Workload sum(const char* id, std::int64_t length) { return {id, false, kItems / length, length}; }

Workload flat(const char* id, bool is_scan, int log2_length, Method method) {
  return {.id = id, .is_scan = is_scan, .length = std::int64_t{1} << log2_length, .method = method};
}

}  // namespace

std::vector<Workload> workloads() {
  return {
      scan("scan-flat", kItems),
      {.id = "scan-flat-u64", .length = kItems / 2, .input = u64},
      {.id = "scan-flat-bf16", .length = kItems, .input = bf16},
      {.id = "scan-flat-u8", .length = kItems * 4, .input = u8},
      {.id = "scan-reverse", .length = kItems, .reverse = true},
      scan("scan-blocks-4", 4),
      scan("scan-blocks-32", 32),
      scan("scan-blocks-100", 100),
      scan("scan-blocks-1024", 1024),
      scan("scan-blocks-128k", 1 << 17),
      scan("scan-blocks-16m", 1 << 24),
      sum("sum-flat", kItems),
      sum("sum-blocks-4", 4),
      sum("sum-blocks-32", 32),
      sum("sum-blocks-100", 100),
      sum("sum-blocks-1024", 1024),
      sum("sum-blocks-16m", 1 << 24),
      flat("scan-1k", true, 10, Method::kBackToBack),
      flat("scan-1m", true, 20, Method::kBackToBack),
      flat("scan-16m", true, 24, Method::kBackToBack),
      flat("sum-64k", false, 16, Method::kBackToBack),
      flat("compile-cold", true, 20, Method::kCompile),
      flat("launch-overhead", true, 10, Method::kHostTime),

      {.id = "also-scan-misaligned", .length = kItems - 3, .offset = 1},
      {.id = "also-scan-portable", .length = kItems, .portable = true},
      {.id = "also-scan-i32-to-i64", .length = kItems / 2, .input = i32, .output = i64},
      {.id = "also-scan-u8-to-u64", .length = kItems / 2, .input = u8, .output = u64},
      {.id = "also-scan-u8-blocks-101", .rows = kItems / 101, .length = 101, .input = u8},
      scan("also-scan-blocks-3", 3),
      scan("also-scan-blocks-333", 333),
      scan("also-scan-blocks-2501", 2501),
      scan("also-scan-blocks-10007", 10007),
      {.id = "also-sum-misaligned", .is_scan = false, .length = kItems - 3, .offset = 1},
      {.id = "also-sum-portable", .is_scan = false, .length = kItems, .portable = true},
      sum("also-sum-blocks-3", 3),
      sum("also-sum-blocks-333", 333),
      sum("also-sum-blocks-2501", 2501),
      sum("also-sum-blocks-10007", 10007),
  };
}

}  // namespace warpfold::bench
