#include <numeric>

#include "tests/support/harness.h"
#include "tests/support/npy_files.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;

struct NpyFile {
  runtime::TemporaryDirectory directory;
  fs::path path = directory.path() / "array.npy";

  [[nodiscard]] NpyArray load_bytes(const std::string& bytes) const {
    runtime::write_file_atomically(path, {bytes});
    return load(path);
  }

  [[nodiscard]] NpyArray load_header(const std::string& header) const {
    return load_bytes(std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                      header + "\1\2");
  }
};

TEST_CASE("every version, order and byte order that NumPy writes") {
  Values counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const auto& [name, type] : {std::pair{"version1", i32},
                                   {"version2", f64},
                                   {"version3", u8},
                                   {"fortran", i16},
                                   {"big_endian", f16},
                                   {"big_endian_fortran", u64}}) {
    CHECK(load(fixture(name)) == NpyArray{type, {2, 3, 4}, counting});
  }
  CHECK(load(fixture("mask")) == NpyArray{boolean, {3}, {1, 0, 1}});
  CHECK(load(fixture("scalar")) == NpyArray{f32, {}, {2.5}});
  CHECK(load(fixture("empty")) == NpyArray{f32, {4, 0}, {}});
}

TEST_CASE_FIXTURE(NpyFile, "what is written has the bytes that NumPy writes") {
  for (const char* name : {"version1", "mask", "scalar", "empty"}) {
    const NpyArray array = load(fixture(name));
    cli::NpyWriter(path, array.type, array.shape).write(encode(array.values, array.type));
    CHECK(read_file(path) == read_file(fixture(name)));
  }
}

TEST_CASE_FIXTURE(NpyFile, "headers as other writers spell them") {
  for (const char* header :
       {"{'descr':'u1','fortran_order':False,'shape':(2,)}",
        "{\"shape\": (2L, ), \"fortran_order\": True, \"descr\": \"=u1\"}\r\n"}) {
    CHECK(load_header(header) == NpyArray{u8, {2}, {1, 2}});
  }
}

TEST_CASE_FIXTURE(NpyFile, "every truncation is refused") {
  const std::string whole = read_file(fixture("version3"));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(static_cast<void>(load_bytes(whole.substr(0, size))), Error);
  }
  check_error([&] { static_cast<void>(load_bytes(whole.substr(0, whole.size() - 1))); },
              ErrorCode::kInvalidArgument,
              "claims u8 (2, 3, 4), which is 24 bytes, but it holds 23");
}

TEST_CASE_FIXTURE(NpyFile, "bad headers are named") {
  const std::string start = "{'descr': '<f8', 'fortran_order': False, 'shape': ";
  for (const auto& [header, text] :
       {std::pair<std::string, const char*>{start + "(1000000000000,)}", "is truncated"},
        {start + "(4294967296, 4294967296)}", "overflows the limit"},
        {start + "(99999999999999999999,)}", "overflows 64 bits"},
        {start + "(-1,)}", "negative"},
        {start + "(,)}", "expected an extent"},
        {start + "(0,)} x", "expected its end"},
        {start + "(0,), 'more\x1b': 1}", "unknown key 'more?'"},
        {"{'descr': '<f8'}", "it needs descr, fortran_order and shape"},
        {"{'descr", "expected '"}}) {
    check_error([this, bad = header] { static_cast<void>(load_header(bad)); },
                ErrorCode::kInvalidArgument, text);
  }
  check_error(
      [&] { static_cast<void>(load_bytes(std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12))); },
      ErrorCode::kInvalidArgument, "the limit is 1 MiB");
}

TEST_CASE_FIXTURE(NpyFile, "unsupported files are named") {
  check_error([] { load(fixture("text")); }, ErrorCode::kUnsupported, "unsupported dtype '<U1'");
  check_error([] { load(fixture("structured")); }, ErrorCode::kUnsupported, "structured");
  check_error([&] { static_cast<void>(load_bytes("PK\3\4 and more")); }, ErrorCode::kUnsupported,
              ".npz");
  check_error([&] { static_cast<void>(load_bytes("\x93NUMPY\4\1")); }, ErrorCode::kUnsupported,
              "version 4.1");
  check_error([&] { static_cast<void>(load_bytes("1,2,3,4\n")); }, ErrorCode::kInvalidArgument,
              "not a .npy file");
  check_error([&] { load(directory.path()); }, ErrorCode::kIo, "not a regular file");
}

TEST_CASE_FIXTURE(NpyFile, "writing goes through a link, and keeps a file private") {
  runtime::write_file_atomically(path, {"old"}, 0600);
  const fs::path link = directory.path() / "link.npy";
  fs::create_symlink("array.npy", link);
  cli::NpyWriter(link, u8, {1}).write("\7");
  CHECK(fs::is_symlink(link));
  CHECK(load(path) == NpyArray{u8, {1}, {7}});
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

}  // namespace
}  // namespace warpfold::test
