#include "engine/cli/npy.h"

#include <algorithm>
#include <cstring>

#include "engine/call/shape.h"
#include "engine/cli/output_file.h"
#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::cli {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint32_t kMaxHeaderBytes = 1 << 20;
constexpr std::size_t kDataAlignment = 64;

std::string read_header_text(runtime::InputFile& file, const std::string& name) {
  const std::string magic = file.read(std::min<std::uint64_t>(file.size(), kMagic.size()));
  if (magic.starts_with("PK")) {
    fail(ErrorCode::kUnsupported, "{} is a .npz archive; save one array of it as .npy", name);
  }
  if (magic != kMagic) {
    fail(ErrorCode::kInvalidArgument, "{} is not a .npy file: {}", name,
         magic.empty() ? "it is empty" : "it does not start with NumPy's magic string");
  }
  const std::string version = file.read(2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail(ErrorCode::kUnsupported, "{} has .npy format version {}.{}; 1.0 to 3.0 are supported",
         name, major, minor);
  }
  std::uint32_t length = 0;
  file.read_into({reinterpret_cast<char*>(&length), major == 1 ? 2U : 4U});
  if (length > kMaxHeaderBytes) {
    fail(ErrorCode::kInvalidArgument, "{} claims a header of {} bytes; the limit is 1 MiB", name,
         length);
  }
  return file.read(length);
}

std::string to_c_order(const std::string& data, const std::vector<std::int64_t>& shape,
                       std::size_t item_size) {
  std::vector<std::size_t> strides;  // of the Fortran layout, in bytes
  std::size_t stride = item_size;
  for (const std::int64_t extent : shape) {
    strides.push_back(stride);
    stride *= static_cast<std::size_t>(extent);
  }
  std::string ordered(data.size(), '\0');
  std::vector<std::int64_t> index(shape.size());
  std::size_t from = 0;
  for (std::size_t to = 0; to < ordered.size(); to += item_size) {
    std::memcpy(&ordered[to], &data[from], item_size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * static_cast<std::size_t>(shape[axis]);
      index[axis] = 0;
    }
  }
  return ordered;
}

}  // namespace

NpyReader::NpyReader(const fs::path& path)
    : file_(path),
      header_(parse_npy_header(read_header_text(file_, path), path.string())),
      size_(detail::count_items(path.string(), "its", header_.shape)) {
  const std::uint64_t bytes = size_ * size_of(dtype());
  if (bytes > file_.remaining()) {
    fail(ErrorCode::kInvalidArgument,
         "{} is truncated: its header claims {} {}, which is {} bytes, but it holds {}",
         path.string(), name_of(dtype()), detail::shape_text(shape()), bytes, file_.remaining());
  }
}

std::string NpyReader::read_data() {
  const std::size_t item_size = size_of(dtype());
  std::string data = file_.read(size_ * item_size);
  if (header_.big_endian) {
    const std::size_t part_size = item_size / (detail::is_complex(dtype()) ? 2 : 1);
    for (char* part = data.data(); part != data.data() + data.size(); part += part_size) {
      std::reverse(part, part + part_size);
    }
  }
  if (header_.fortran_order) return to_c_order(data, shape(), item_size);
  return data;
}

NpyWriter::NpyWriter(const fs::path& path, DType dtype, const std::vector<std::int64_t>& shape)
    : path_(path) {
  std::string header = format_npy_header(dtype, shape);
  const std::size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append((kDataAlignment - unpadded % kDataAlignment) % kDataAlignment, ' ');
  header += '\n';
  preamble_ = kMagic;
  preamble_ += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  preamble_ += header;
  check_output(path_);
}

void NpyWriter::write(std::string_view data) const { write_output(path_, {preamble_, data}); }

}  // namespace warpfold::cli
