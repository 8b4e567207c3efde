#include "runtime/units.h"

#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("sizes as people type them") {
  for (const char* text :
       {"500M", "500m", "500MiB", "500 mib", " 500Mi ", "512000K", "524288000"}) {
    CHECK(runtime::parse_size(text) == 500 << 20);
  }
  for (const char* text : {"500MB", "500mb", "0.5 GB", ".5gb", "500000000 bytes"}) {
    CHECK(runtime::parse_size(text) == 500'000'000);
  }
  CHECK(runtime::parse_size("0.5GiB") == 512 << 20);
  CHECK(runtime::parse_size("2T") == 2ULL << 40);
  CHECK(runtime::parse_size("0") == 0);
  for (const char* text :
       {"", "M", "-1G", "1,5G", "1.000", "0.5", "5 0M", "5X", "1e9", "1.2.3M", "inf"}) {
    check_error([&] { runtime::parse_size(text); }, ErrorCode::kInvalidArgument, "is not a size");
  }
  check_error([] { runtime::parse_size("99999999P"); }, ErrorCode::kInvalidArgument, "too large");
}

TEST_CASE("durations as people type them") {
  for (const char* text : {"30d", "30D", "30 days", "720h", "1mo", "1 month", "4w2d", "29d 24h"}) {
    CHECK(runtime::parse_duration(text) == 720h);
  }
  for (const char* text : {"90m", "90min", "90 mins", "1.5h", "1h30m", "5400s"}) {
    CHECK(runtime::parse_duration(text) == 90min);
  }
  CHECK(runtime::parse_duration("0") == 0s);
  for (const char* text : {"", "30", "d", "-1d", "5ms", "1h30", "1,5h"}) {
    check_error([&] { runtime::parse_duration(text); }, ErrorCode::kInvalidArgument,
                "not a duration");
  }
  check_error([] { runtime::parse_duration("6M"); }, ErrorCode::kInvalidArgument,
              "minutes or months");
  check_error([] { runtime::parse_duration("999y"); }, ErrorCode::kInvalidArgument, "100 years");
}

TEST_CASE("sizes and durations as people read them") {
  CHECK(runtime::size_text(1023) == "1023 B");
  CHECK(runtime::size_text((1 << 20) - 1) == "1.0 MiB");
  CHECK(runtime::size_text(~0ULL) == "16.0 EiB");
  CHECK(runtime::duration_text(59s) == "59s");
  CHECK(runtime::duration_text(90min) == "1h");
  CHECK(runtime::duration_text(24h * 400) == "400d");
}

}  // namespace
}  // namespace warpfold::test
