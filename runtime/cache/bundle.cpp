#include "runtime/cache/bundle.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "runtime/cache/framing.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/digest.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::runtime {
namespace {

constexpr std::size_t kHeaderBytes = kBundleMagic.size() + 2 * kNumberBytes;
constexpr std::size_t kItemBytes = kDigestLength + kNumberBytes;

std::string limits_text() {
  return fmt::format("{} entries and {}", kBundleLimits.entries, size_text(kBundleLimits.bytes));
}

bool is_cubin(std::string_view code) {
  Elf64_Ehdr header{};
  if (code.size() < sizeof(header) || !code.starts_with(ELFMAG)) return false;
  std::memcpy(&header, code.data(), sizeof(header));
  return header.e_machine == EM_CUDA;
}

// An entry that cannot travel counts as damaged.
Inspection inspect(std::string_view bytes, std::string_view key) {
  Inspection found = decode_entry(bytes, key);
  if (found.state != EntryState::kValid || can_travel(found.entry)) return found;
  return {EntryState::kDamaged, "is not code for a GPU"};
}

}  // namespace

bool can_travel(const Entry& entry) {
  const std::optional<Target> target = parse_target(entry.recipe.target);
  const std::string& code = entry.binary.code;
  return target && (target->is_cubin ? is_cubin(code) : code.find('\0') == std::string::npos);
}

void Bundle::refuse(const std::string& reason) const {
  fail(ErrorCode::kIo, "the bundle {} is refused: {}", path_.string(), reason);
}

Bundle::Bundle(const std::filesystem::path& path) : path_(path), file_(path) {
  const std::string header = file_.start(kHeaderBytes);
  if (!header.starts_with(kBundleMagic)) {
    refuse(header.empty() ? "it is empty"
                          : "it is not a Warpfold bundle, such as `warpfold cache export` writes");
  }
  std::string_view numbers = std::string_view(header).substr(kBundleMagic.size());
  const std::optional<std::uint32_t> version = take_number(numbers);
  const std::optional<std::uint32_t> count = take_number(numbers);
  if (!version || !count) refuse("it is truncated");
  if (*version != kBundleVersion) {
    refuse(
        fmt::format("it is in format {}, and this release reads {}; it is damaged, or needs a "
                    "newer Warpfold",
                    *version, kBundleVersion));
  }
  if (Amount{file_.size(), *count}.exceeds(kBundleLimits)) {
    refuse(fmt::format("{} entries in {} are beyond the limits of {}", *count,
                       size_text(file_.size()), limits_text()));
  }
  const std::uint64_t index_end = kHeaderBytes + std::uint64_t{*count} * kItemBytes;
  if (index_end + kDigestLength > file_.size()) refuse("it is truncated");
  const std::string head = file_.read_at(0, index_end);
  if (digest_of(head) != file_.read_at(index_end, kDigestLength)) {
    refuse("its index fails its checksum");
  }
  read_index(std::string_view(head).substr(kHeaderBytes), index_end + kDigestLength);
}

void Bundle::read_index(std::string_view index, std::uint64_t offset) {
  while (!index.empty()) {
    // A key becomes a file's name, so it may be nothing but digits.
    const std::string_view key = index.substr(0, kDigestLength);
    if (!is_key(key)) refuse(fmt::format("the key of entry {} is malformed", items_.size() + 1));
    if (!items_.empty() && key <= items_.back().key) refuse("its index is out of order");
    index.remove_prefix(kDigestLength);
    const std::uint32_t bytes = take_number(index).value_or(0);
    if (bytes > kMaxEntryBytes) refuse(fmt::format("entry {} is larger than 256 MiB", key));
    items_.push_back({std::string(key), offset, bytes});
    offset += bytes;
  }
  if (offset != file_.size()) {
    refuse(fmt::format("it {}: it has {} bytes, and its index gives {}",
                       offset > file_.size() ? "is truncated" : "is too long", file_.size(),
                       offset));
  }
}

Amount Bundle::amount() const {
  Amount amount;
  for (const Item& item : items_) amount.add(item.bytes);
  return amount;
}

Bundle::Contents Bundle::read(const Item& item) const {
  std::string bytes = file_.read_at(item.offset, item.bytes);
  Inspection found = inspect(bytes, item.key);
  if (found.state != EntryState::kValid) {
    refuse(fmt::format("entry {} {}", item.key, found.problem));
  }
  return {std::move(bytes), std::move(found.entry)};
}

std::optional<Inspection> Bundle::look_up(const std::string& key) const {
  const auto item = std::ranges::lower_bound(items_, key, {}, &Item::key);
  if (item == items_.end() || item->key != key) return std::nullopt;
  try {
    return inspect(file_.read_at(item->offset, item->bytes), key);
  } catch (const std::exception& error) {
    return unreadable(error);
  }
}

std::vector<std::string> Bundle::keys(std::string_view family) const {
  std::vector<std::string> keys;
  for (const Item& item : items_) {
    if (item.key.ends_with(family)) keys.push_back(item.key);
  }
  return keys;
}

void write_bundle(const std::filesystem::path& path, const DiskCache& cache,
                  const std::vector<StoredFile>& files) {
  std::string head(kBundleMagic);
  append_number(head, kBundleVersion);
  append_number(head, static_cast<std::uint32_t>(files.size()));
  for (const StoredFile& file : files) {
    head += file.key;
    append_number(head, static_cast<std::uint32_t>(file.bytes));
  }
  head += digest_of(head);
  if (Amount{head.size() + amount_of(files).bytes, files.size()}.exceeds(kBundleLimits)) {
    fail(ErrorCode::kIo, "a bundle holds at most {}; export fewer kernels", limits_text());
  }

  PendingFile bundle(path);
  bundle.take_over_permissions();
  bundle.append(head);
  for (const StoredFile& file : files) {
    const std::string bytes = InputFile(cache.path_of(file.key)).read_at(0, file.bytes);
    if (inspect(bytes, file.key).state != EntryState::kValid) {
      fail(ErrorCode::kIo, "entry {} changed during the export; run it again", file.key);
    }
    bundle.append(bytes);
  }
  bundle.commit();
}

}  // namespace warpfold::runtime
