// The one description of a call. It has no address and no number from the host, so calls that
// differ only in those are equal, and share a plan.
#pragma once

#include <warpfold/loop.h>

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "engine/call/room_allocator.h"
#include "engine/op/members.h"
#include "engine/op/program.h"
#include "runtime/fail.h"

namespace warpfold::detail {

// The Engine's.
enum class Function : std::uint8_t {
  kScan,
  kReduce,
  kSelect,
  kScanVjp,
  kReduceVjp,
  kScanSharded,
  kReduceSharded,
  kLaunch,
  kIterateUntil,
  kOffsetsFromIds,
};

inline constexpr std::array kFunctionNames{
    "scan",         "reduce",         "select", "scan_vjp",      "reduce_vjp",
    "scan_sharded", "reduce_sharded", "launch", "iterate_until", "offsets_from_ids"};

enum class Role : std::uint8_t {
  kInput,
  kOutput,
  kTotal,
  kInit,
  kCount,
  kIndices,
  kOffsets,  // or begins, if it has ends
  kEnds,
  kFlags,
  kKeys,
  kUniqueKeys,
  kRejected,
  kTable,
  kLength,
  kOutputGradient,
  kInputGradient,
  kInitGradient,
  kTotalGradient,
  kParameter,
  kSegmentCount,  // of a stage whose begins and ends an earlier one has listed
  kStarts,        // of a stage on chunks: see Chunking
  kPulls,
  // Of a user's kernel or loop. Each list is in the order of its declaration, but `T` comes first.
  kArray,
  kType,
  kConstant,
  kStatus,
};

// In the order of PartitionParts::Marks.
inline constexpr std::array kBoundaryRoles{Role::kOffsets, Role::kFlags, Role::kKeys};

// What a message calls one array of each role up to kParameter, and what a manifest calls them all.
struct RoleNames {
  const char* one;
  const char* all = one;
  bool is_list = true;
};

inline constexpr std::array<RoleNames, 18> kRoleNames{{{"input", "inputs"},
                                                       {"output", "outputs"},
                                                       {"total"},
                                                       {"init"},
                                                       {"count", "count", false},
                                                       {"indices", "indices", false},
                                                       {"offsets", "segments", false},
                                                       {"ends", "ends", false},
                                                       {"flags", "head_flags", false},
                                                       {"keys", "keys", false},
                                                       {"unique_keys", "unique_keys", false},
                                                       {"rejected"},
                                                       {"table", "tables"},
                                                       {"length", "length", false},
                                                       {"output_gradients"},
                                                       {"input_gradients"},
                                                       {"init_gradients"},
                                                       {"total_gradients"}}};

inline const RoleNames& names_of(Role role) {
  return kRoleNames.at(static_cast<std::size_t>(role));
}

// Of a number that is part of the Call.
inline constexpr std::uint16_t kNoSlot = UINT16_MAX;

struct Operand {
  enum class Kind : std::uint8_t { kUnused, kArray, kNumber, kType };

  Role role{};
  Kind kind = Kind::kUnused;
  DType type{};
  bool read_only = false;
  std::uint8_t misalignment = 0;  // of its slot's address, from a vector
  std::uint8_t item_rank = 0;     // axes that `strides` has beyond `shape`: see item_axes.h
  std::uint16_t slot = kNoSlot;   // among the addresses or the numbers of the Bindings
  std::int64_t offset = 0;        // in bytes from that address, or the number if it has no slot
  Dims shape = {};
  Dims strides = {};

  [[nodiscard]] bool is_array() const { return kind == Kind::kArray; }
};

constexpr void list_members(Tag<Operand> /*tag*/, auto visit) {
  visit(nullptr, &Operand::role);
  visit(nullptr, &Operand::kind);
  visit("type", &Operand::type);
  visit(nullptr, &Operand::read_only);
  visit(nullptr, &Operand::misalignment);
  visit(nullptr, &Operand::item_rank);
  visit(nullptr, &Operand::slot);
  visit(nullptr, &Operand::offset);
  visit("shape", &Operand::shape);
  visit("strides", &Operand::strides);
}

inline Operand constant(std::int64_t number) {
  return {.kind = Operand::Kind::kNumber, .offset = number};
}

// The options of a scan that are compiled in. The kernel has each as a constant: Spec::kExclusive.
struct Modes {
  bool exclusive = false;
  bool reverse = false;
};

constexpr void list_members(Tag<Modes> /*tag*/, auto visit) {
  visit("exclusive", &Modes::exclusive);
  visit("reverse", &Modes::reverse);
}

// A rank's place in a sharded call.
struct Shard {
  std::int64_t ranks = 1;
  std::int64_t earlier = 0;      // in the order of the scan; 0 if those have no items
  std::int64_t first_index = 0;  // of its items, in the whole row
  std::int64_t length = 1;       // of the whole row
};

constexpr void list_members(Tag<Shard> /*tag*/, auto visit) {
  visit("ranks", &Shard::ranks);
  visit("earlier", &Shard::earlier);
  visit(nullptr, &Shard::first_index);
  visit("length", &Shard::length);
}

// Of a stage in which each thread takes `steps` items of one line by itself: see
// templates/kernels/chunks.cuh. The lanes of a warp take neighbours along `lane_axis`, which is the
// rows' own if there is one line.
struct Chunking {
  device::Pass pass{};
  std::int64_t steps = 0;
  std::size_t lane_axis = 0;
  // A bit for each output that takes one sum for each chunk, and for each that takes one for each
  // warp. It has the items' shape, but that many places along the axis.
  std::uint32_t sums_steps = 0;
  std::uint32_t sums_lanes = 0;
};

constexpr void list_members(Tag<Chunking> /*tag*/, auto visit) {
  visit(nullptr, &Chunking::pass);
  visit(nullptr, &Chunking::steps);
  visit(nullptr, &Chunking::lane_axis);
  visit(nullptr, &Chunking::sums_steps);
  visit(nullptr, &Chunking::sums_lanes);
}

// KernelOptions or LoopOptions.
struct GridOptions {
  Dims threads = {};
  bool cooperative = false;
  std::optional<std::int64_t> cluster_blocks = {};
  Dims blocks = {};
  bool fill_device = false;
  std::size_t shared_bytes = 0;
  GridSync sync = GridSync::kAutomatic;
  std::int64_t max_rounds = 0;
};

constexpr void list_members(Tag<GridOptions> /*tag*/, auto visit) {
  visit("threads", &GridOptions::threads);
  visit("cooperative", &GridOptions::cooperative);
  visit("cluster_blocks", &GridOptions::cluster_blocks);
  visit(nullptr, &GridOptions::blocks);
  visit(nullptr, &GridOptions::fill_device);
  visit(nullptr, &GridOptions::shared_bytes);
  visit(nullptr, &GridOptions::sync);
  visit(nullptr, &GridOptions::max_rounds);
}

struct Call {
  using Operands = std::vector<Operand, RoomAllocator<Operand>>;

  Function function = Function::kScan;
  OpHandle op = {};  // or a select's predicate
  ProgramHandle program = {};
  Operands operands = {};  // those of one role lie together

  std::optional<Dims> shape = {};  // of the items, where the inputs do not say
  // A line runs along the axes, by default all. Blocks, offsets, flags or keys may cut it into
  // rows.
  std::optional<Dims> axes = {};
  std::optional<std::int64_t> block_size = {};
  Modes modes = {};
  bool zero_gaps = false;
  bool indexes_lines = false;  // a stage's `index` counts in the line, as it does with keys
  bool stands_by = false;      // a stage runs only if the one before it wakes it
  std::optional<DType> accumulator = {};
  std::optional<Shard> shard = {};
  std::optional<Chunking> chunking = {};
  GridOptions grid = {};
  std::optional<Function> caller = {};  // the call that this is a stage of

  [[nodiscard]] std::span<const Operand> of(Role role) const;

  // Null unless it has an array in that role. It is the first.
  [[nodiscard]] const Operand* array(Role role) const;

  [[nodiscard]] bool has(Role role) const { return !of(role).empty(); }

  // In place of any that it has in that role.
  void set(Role role, std::span<const Operand> given);

  [[nodiscard]] bool is_backward() const {
    return function == Function::kScanVjp || function == Function::kReduceVjp;
  }

  // Whether its outputs have an item for each row.
  [[nodiscard]] bool reduces() const;

  // What starts its messages.
  [[nodiscard]] const char* name() const {
    return kFunctionNames[static_cast<std::size_t>(caller.value_or(function))];
  }

  // One of its own operands, for messages: "input", or among several "input 1".
  [[nodiscard]] std::string label(const Operand& operand) const;

  template <ErrorCode Code = ErrorCode::kInvalidArgument, class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    runtime::fail(Code, "{}: {}", name(), fmt::format(format, std::forward<Values>(values)...));
  }
};

// A manifest has the operands under the names of their roles.
constexpr void list_members(Tag<Call> /*tag*/, auto visit) {
  visit("call", &Call::function);
  visit("", &Call::op);
  visit("", &Call::program);
  visit("", &Call::operands);
  visit("shape", &Call::shape);
  visit("axes", &Call::axes);
  visit("blocks", &Call::block_size);
  visit("", &Call::modes);
  visit("zero_gaps", &Call::zero_gaps);
  visit(nullptr, &Call::indexes_lines);
  visit(nullptr, &Call::stands_by);
  visit("accumulator", &Call::accumulator);
  visit("shard", &Call::shard);
  visit(nullptr, &Call::chunking);
  visit("", &Call::grid);
  visit(nullptr, &Call::caller);
}

bool operator==(const Call& a, const Call& b);
std::uint64_t hash_of(const Call& call);

// All else that a launch needs.
struct Bindings {
  SmallList<const void*, 7 * kMaxOperands + 8> addresses;
  SmallList<Scalar, (kMaxReductions + 1) * kMaxOperands> numbers;
  Stream stream = nullptr;
  std::optional<Scratch> scratch;
  bool checks_offsets = false;
  std::function<void(const void* mine, void* all, std::size_t bytes)> all_gather;
};

}  // namespace warpfold::detail
