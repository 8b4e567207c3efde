// A user's own kernel, over the device library. docs/kernels.md is the guide.
#pragma once

#include <warpfold/device.h>
#include <warpfold/export.h>
#include <warpfold/op.h>
#include <warpfold/scalar.h>
#include <warpfold/scratch.h>
#include <warpfold/view.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpfold {

namespace detail {
struct Program;
}  // namespace detail

inline constexpr std::size_t kMaxKernelArguments = 96;

// Set the fields of these structs by name, in order: later releases will add more.

// A template parameter that takes a type.
struct TypeParameter {
  std::string name;
  std::optional<DType> fallback = {};  // for a call that gives none
};

// A template parameter that takes an integer or a bool. Each new value is a new kernel.
struct Constant {
  std::string name;
  DType type = i32;
  std::optional<Scalar> fallback = {};
};

// The text is C++. `body` sees the arrays, parameters, types and constants by name, and `helpers`
// the types and constants.
//
// An array with no type has that of its view. Unless the call gives one, `T` is the type of the
// first such array, or of a wider input of its kind; it has none if integers precede floats. A
// parameter with no type is a `T`. For both, f16 and bf16 stand for f32.
struct KernelSource {
  std::string name = "user";        // for messages
  std::vector<Field> inputs = {};   // arrays that are only read
  std::vector<Field> outputs = {};  // arrays that may be read and written
  std::vector<Parameter> parameters = {};
  std::vector<TypeParameter> types = {};
  std::vector<Constant> constants = {};
  std::string body = {};     // what each thread runs
  std::string helpers = {};  // functions and constants
};

// Cheap to copy. Two made from the same source share their compiled code.
class WARPFOLD_API Kernel {
 public:
  // Throws if a name or a count is wrong. The text is compiled when it is first used.
  explicit Kernel(const KernelSource& source);

  // Moving copies, so there is no empty Kernel.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

  // Valid while this Kernel lives.
  [[nodiscard]] std::string_view name() const;

  // For the library's own use.
  [[nodiscard]] const auto& program() const noexcept { return program_; }

 private:
  std::shared_ptr<const detail::Program> program_;
};

// What a call gives for one of the names of a kernel or a loop: an array, a number for a parameter
// or a constant, or a type. The name is borrowed.
class KernelArgument {
 public:
  KernelArgument(std::string_view name, const View& array) : name_(name), value_(array) {}
  KernelArgument(std::string_view name, Scalar number) : name_(name), value_(number) {}
  KernelArgument(std::string_view name, DType type) : name_(name), value_(type) {}

  // The name would not outlive the statement.
  template <std::same_as<std::string> Temporary, class Value = View>
  KernelArgument(Temporary&& name, const Value& value) = delete;

  [[nodiscard]] std::string_view name() const noexcept { return name_; }
  [[nodiscard]] const auto& value() const noexcept { return value_; }

 private:
  std::string_view name_;
  std::variant<View, Scalar, DType> value_;
};

// `{{"x", view}, {"gain", 0.5}, {"Sum", f64}}` in any order, or a contiguous range of them.
class KernelArguments : public detail::SmallList<KernelArgument, kMaxKernelArguments> {
 public:
  KernelArguments() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would zero the room
  KernelArguments(std::initializer_list<KernelArgument> all) : SmallList(all, "arguments") {}

  template <detail::RangeOf<KernelArgument> Range>
  KernelArguments(const Range& all) : SmallList(all, "arguments") {}
};

// `threads`, `cooperative` and `cluster_blocks` are compiled in.
struct KernelOptions {
  // The grid's shape: x, then y and z if it has them. With an extent of 0 nothing is launched.
  Dims blocks = {};
  bool fill_device = false;      // in place of `blocks`: as many as can be resident
  Dims threads = 256;            // a block's shape, of up to 1,024 threads
  std::size_t shared_bytes = 0;  // for dynamic_shared()
  // All blocks are resident together, so the grid can sync. A larger grid is refused.
  bool cooperative = false;
  int cluster_blocks = 1;  // up to 8, along x; more than 1 needs sm_90
  Stream stream = nullptr;
  std::optional<Scratch> scratch = {};  // the caller's own, of at least GridPlan::scratch_bytes
};

// What a launch of a kernel or a loop would be.
struct GridPlan {
  std::int64_t blocks = 0;           // that the source sees
  std::int64_t launched_blocks = 0;  // for a loop they may be fewer
  bool cooperative = false;
  std::size_t scratch_bytes = 0;
};

}  // namespace warpfold
