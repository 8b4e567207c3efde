#include "engine/api/exchange.h"

#include <utility>

#include "runtime/fail.h"

namespace warpfold::detail {

using runtime::fail;

Exchange::Exchange(EngineState& engine, const Shards& shards, std::string_view call, Stream stream)
    : engine_(engine),
      shards_(shards),
      communicator_(shards.communicator),
      call_(call),
      queue_(engine.backend().queue(stream)) {
  const int size = communicator_.size;
  if (size > kMaxRanks) {
    fail(ErrorCode::kUnsupported, "{}: {} ranks are more than the limit of {}", call, size,
         kMaxRanks);
  }
  if (communicator_.rank < 0 || communicator_.rank >= size) {
    fail(ErrorCode::kInvalidArgument, "{}: the communicator's rank is {}, but its size is {}", call,
         communicator_.rank, size);
  }
  if (!communicator_.all_gather) {
    fail(ErrorCode::kInvalidArgument, "{}: the communicator has no all_gather", call);
  }
  if (!shards.lengths.empty() && std::cmp_not_equal(shards.lengths.size(), size)) {
    fail(ErrorCode::kInvalidArgument, "{}: lengths has {} values, but there are {} ranks", call,
         shards.lengths.size(), size);
  }
  for (const std::int64_t length : shards.lengths) {
    if (length >= 0 && length <= kMaxItems) continue;
    fail(ErrorCode::kInvalidArgument, "{}: lengths has {}, which is not between 0 and 2^40", call,
         length);
  }
  if ((communicator_.on_host || shards.lengths.empty()) && engine.backend().is_capturing(queue_)) {
    fail(ErrorCode::kInvalidArgument, "{}: the stream is being captured, so {}", call,
         communicator_.on_host ? "the communicator must work on the device, as NCCL's does"
                               : "the ranks cannot wait for each other's lengths; give `lengths`");
  }
}

std::vector<std::int64_t> Exchange::lengths(const ShardHeader& mine) const {
  if (!shards_.lengths.empty()) {
    const std::int64_t given = shards_.lengths[communicator_.rank];
    if (std::cmp_equal(given, mine.length)) return shards_.lengths;
    fail(ErrorCode::kInvalidArgument, "{}: lengths[{}] is {}, but this rank's rows have {} items",
         call_, communicator_.rank, given, mine.length);
  }
  const std::vector<ShardHeader> headers = all_headers(mine);
  for (std::size_t rank = 0; rank < headers.size(); ++rank) {
    if (headers[rank].failed == 0) continue;
    fail(ErrorCode::kInvalidArgument, "{}: the call of rank {} was refused", call_, rank);
  }
  std::vector<std::int64_t> lengths;
  for (const ShardHeader& header : headers) {
    if (header.rows != headers[0].rows) {
      fail(ErrorCode::kInvalidArgument, "{}: rank {} has {} rows, but rank 0 has {}", call_,
           lengths.size(), header.rows, headers[0].rows);
    }
    if (header.signature != headers[0].signature) {
      fail(ErrorCode::kInvalidArgument,
           "{}: ranks 0 and {} differ in the operator, its types, an option or the shape of the "
           "rows",
           call_, lengths.size());
    }
    lengths.push_back(static_cast<std::int64_t>(header.length));
  }
  return lengths;
}

void Exchange::report_failure() const {
  if (shards_.lengths.empty()) static_cast<void>(all_headers({.failed = 1}));
}

std::vector<ShardHeader> Exchange::all_headers(const ShardHeader& mine) const {
  std::vector<ShardHeader> headers(communicator_.size);
  if (communicator_.on_host) {
    communicator_.all_gather(&mine, headers.data(), sizeof(mine), queue_.stream);
    return headers;
  }
  const std::shared_ptr<void> held =
      engine_.scratch().borrow(queue_, (headers.size() + 1) * sizeof(mine));
  auto* staged = static_cast<ShardHeader*>(held.get());
  engine_.backend().upload(queue_, staged, &mine, sizeof(mine));
  communicator_.all_gather(staged, staged + 1, sizeof(mine), queue_.stream);
  engine_.backend().download(queue_, headers.data(), staged + 1, headers.size() * sizeof(mine));
  return headers;
}

void Exchange::all_gather(const void* mine, void* all, std::size_t bytes) const {
  if (!communicator_.on_host) return communicator_.all_gather(mine, all, bytes, queue_.stream);
  std::vector<std::uint64_t> sent(bytes / 8);
  std::vector<std::uint64_t> received(sent.size() * communicator_.size);
  engine_.backend().download(queue_, sent.data(), mine, bytes);
  communicator_.all_gather(sent.data(), received.data(), bytes, queue_.stream);
  engine_.backend().upload(queue_, all, received.data(), received.size() * 8);
}

}  // namespace warpfold::detail
