// warpfold cache path, stats, list and show.
#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "engine/cli/cache/commands.h"
#include "engine/cli/output.h"
#include "engine/cli/output_file.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

using runtime::Entry;
using runtime::fail;
using runtime::size_text;

constexpr std::size_t kShownKeyDigits = 12;

std::string time_text(runtime::FileTime time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string age_text(runtime::FileTime time) {
  const auto age =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::now() - time);
  return runtime::duration_text(std::max(age, {})) + " ago";
}

std::string with_cap(std::uint64_t amount, std::uint64_t cap, std::string (*text)(std::uint64_t)) {
  return text(amount) + (cap == runtime::kUnlimited ? ", with no cap" : " of at most " + text(cap));
}

std::vector<std::string> layer_names(const CacheContext& context) {
  return {context.settings.layers.begin(), context.settings.layers.end()};
}

Json json_of(const Listed& item, const std::string& path) {
  Json json{{"key", item.file.key},
            {"path", path},
            {"state", name_of(item.found.state)},
            {"bytes", item.file.bytes},
            {"last_use", time_text(item.file.last_use)}};
  if (!item.is_valid()) {
    json["problem"] = item.found.problem;
    return json;
  }
  const Entry& entry = item.found.entry;
  const auto resource = [&](std::uint32_t runtime::Resources::*which) {
    return entry.binary.resources ? Json(*entry.binary.resources.*which) : Json();
  };
  json.update({{"description", entry.description},
               {"call", entry.labels.call},
               {"operator", entry.labels.name},
               {"types", entry.labels.types},
               {"arch", entry.recipe.target},
               {"registers", resource(&runtime::Resources::registers)},
               {"shared_bytes", resource(&runtime::Resources::shared_bytes)},
               {"local_bytes", resource(&runtime::Resources::local_bytes)},
               {"compiler", entry.recipe.compiler},
               {"compiler_build", entry.recipe.build},
               {"options", entry.recipe.options},
               {"symbol", entry.symbol},
               {"release", entry.release},
               {"other_release", item.is_other_release()}});
  return json;
}

Row row_of(const Listed& item) {
  const Entry& entry = item.found.entry;
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  return {item.file.key.substr(0, kShownKeyDigits),
          or_dash(entry.labels.name),
          or_dash(fmt::format("{}", fmt::join(entry.labels.types, ","))),
          or_dash(entry.recipe.target),
          size_text(item.file.bytes),
          entry.binary.resources ? std::to_string(entry.binary.resources->registers) : "-",
          age_text(item.file.last_use),
          item.is_valid()
              ? entry.description + (item.is_other_release() ? " [another release's]" : "")
              : fmt::format("[{}: it {}]", name_of(item.found.state), item.found.problem)};
}

// Amounts and times go from the greatest down, as in ls.
bool comes_before(const Listed& a, const Listed& b, SortKey key) {
  const Entry& x = a.found.entry;
  const Entry& y = b.found.entry;
  const auto architecture = [](const Entry& entry) {
    return runtime::parse_target(entry.recipe.target).value_or(runtime::Target{}).architecture;
  };
  const auto registers = [](const Entry& entry) {
    return entry.binary.resources ? entry.binary.resources->registers : 0;
  };
  switch (key) {
    case SortKey::kKernel: return x.description < y.description;
    case SortKey::kKey: return a.file.key < b.file.key;
    case SortKey::kOperator: return x.labels.name < y.labels.name;
    case SortKey::kType: return x.labels.types < y.labels.types;
    case SortKey::kArchitecture: return architecture(x) < architecture(y);
    case SortKey::kSize: return a.file.bytes > b.file.bytes;
    case SortKey::kRegisters: return registers(x) > registers(y);
    case SortKey::kLastUse: return a.file.last_use > b.file.last_use;
  }
  return false;
}

Listed find_by_prefix(const runtime::DiskCache& cache, const std::string& prefix) {
  std::vector<runtime::StoredFile> files = cache.survey();
  std::erase_if(files, [&](const auto& file) { return !file.key.starts_with(prefix); });
  if (files.size() > 1) {
    fail(ErrorCode::kInvalidArgument, "{} keys start with {}, such as {} and {}; give more digits",
         files.size(), prefix, files[0].key, files[1].key);
  }
  std::optional<runtime::Inspection> found;
  if (!files.empty()) found = cache.inspect(files[0].key);
  if (!found) {
    fail(ErrorCode::kInvalidArgument, "no key in {} starts with {}; see `warpfold cache list`",
         cache.directory().string(), prefix);
  }
  if (found->state != runtime::EntryState::kValid) {
    fail(ErrorCode::kIo, "{} {}", cache.path_of(files[0].key).string(), found->problem);
  }
  return {files[0], std::move(*found)};
}

void print_members(const Json& object) {
  std::vector<Row> rows;
  const auto text_of = [](const Json& json) {
    return json.is_string() ? json.get<std::string>() : json.dump();
  };
  for (const auto& member : object.items()) {
    std::string text;
    for (const Json& item : member.value()) text += text_of(item) + ' ';
    if (!text.empty()) rows.push_back({member.key(), text});
  }
  print_table("<<", rows);
}

}  // namespace

void print_cache_path(const CacheContext& context) {
  const std::string directory = context.cache.directory();
  if (context.json) return print_json({{"directory", directory}, {"layers", layer_names(context)}});
  fmt::print("{}\n", directory);
}

void print_cache_stats(const CacheContext& context) {
  runtime::Amount ours;
  std::map<std::string, runtime::Amount> targets;
  std::map<runtime::EntryState, std::uint64_t> states;
  std::uint64_t other_release = 0;
  for (const Listed& item : catalogue(context.cache)) {
    ++states[item.found.state];
    if (item.found.state != runtime::EntryState::kNewerFormat) ours.add(item.file.bytes);
    if (item.is_valid()) targets[item.found.entry.recipe.target].add(item.file.bytes);
    other_release += item.is_other_release() ? 1 : 0;
  }
  const runtime::Amount& cap = context.settings.cap;
  const std::array<std::pair<const char*, std::uint64_t>, 4> odd{
      {{"damaged", states[runtime::EntryState::kDamaged]},
       {"unreadable", states[runtime::EntryState::kUnreadable]},
       {"newer_format", states[runtime::EntryState::kNewerFormat]},
       {"other_release", other_release}}};

  if (context.json) {
    Json json{{"directory", context.cache.directory().string()},
              {"entries", ours.entries},
              {"bytes", ours.bytes},
              {"max_entries", cap.entries == runtime::kUnlimited ? Json() : Json(cap.entries)},
              {"max_bytes", cap.bytes == runtime::kUnlimited ? Json() : Json(cap.bytes)},
              {"layers", layer_names(context)},
              {"by_arch", Json::object()}};
    for (const auto& [name, amount] : targets) {
      json["by_arch"][name] = {{"entries", amount.entries}, {"bytes", amount.bytes}};
    }
    for (const auto& [name, count] : odd) json["by_state"][name] = count;
    return print_json(json);
  }
  std::vector<Row> rows{
      {"directory", context.cache.directory()},
      {"entries", with_cap(ours.entries, cap.entries,
                           [](std::uint64_t count) { return std::to_string(count); })},
      {"size", with_cap(ours.bytes, cap.bytes, size_text)}};
  for (const auto& [name, amount] : targets) {
    rows.push_back({name, kernels_text(amount.entries) + ", " + size_text(amount.bytes)});
  }
  for (const auto& [name, count] : odd) {
    if (count != 0) rows.push_back({name, std::to_string(count)});
  }
  for (const std::string& layer : layer_names(context)) rows.push_back({"layer", layer});
  print_table("<<", rows);
}

void list_cache(const CacheContext& context, const ListRequest& request) {
  const std::vector<Listed> items =
      request.bundle ? catalogue(runtime::Bundle(*request.bundle), request.filter)
                     : catalogue(context.cache, request.filter);
  std::vector<const Listed*> order;
  order.reserve(items.size());
  for (const Listed& item : items) order.push_back(&item);
  std::ranges::sort(order, [&](const Listed* a, const Listed* b) {
    for (const SortKey key : {request.sort, SortKey::kKernel}) {
      if (comes_before(*a, *b, key)) return true;
      if (comes_before(*b, *a, key)) return false;
    }
    return comes_before(*a, *b, SortKey::kKey);
  });
  if (request.reverse) std::ranges::reverse(order);

  if (context.json) {
    Json entries = Json::array();
    for (const Listed* item : order) {
      entries.push_back(
          json_of(*item, request.bundle.value_or(context.cache.path_of(item->file.key))));
    }
    return print_json(
        {{"directory", context.cache.directory().string()}, {"kernels", std::move(entries)}});
  }
  if (items.empty()) {
    return fmt::print(stderr, "no {}kernels in {}\n", request.filter == Filter{} ? "" : "such ",
                      request.bundle.value_or(context.cache.directory()));
  }
  std::vector<Row> rows{{"KEY", "OPERATOR", "TYPES", "ARCH", "SIZE", "REGS", "LAST USE", "KERNEL"}};
  for (const Listed* item : order) rows.push_back(row_of(*item));
  print_table("<<<<>>><", rows);
}

void show_entry(const CacheContext& context, const ShowRequest& request) {
  const Listed item = find_by_prefix(context.cache, request.key_prefix);
  const Entry& entry = item.found.entry;
  const std::optional<runtime::Target> target = runtime::parse_target(entry.recipe.target);
  const bool is_cubin = target && target->is_cubin;
  if ((request.ptx && !target) || (request.cubin && !is_cubin)) {
    fail(ErrorCode::kInvalidArgument, "entry {} is for {}, and has no {}", entry.key,
         printable(entry.recipe.target), request.cubin ? "cubin" : "PTX");
  }
  const std::string& ptx = is_cubin ? entry.binary.ptx : entry.binary.code;
  if (request.cubin) write_output(*request.cubin, {entry.binary.code});

  Json json = json_of(item, context.cache.path_of(entry.key));
  if (context.json) {
    if (request.source) json["source"] = entry.source;
    if (request.ptx) json["ptx"] = ptx;
    print_json(json);
  } else if (request.source || request.ptx) {
    fmt::print("{}", request.source ? entry.source : ptx);
  } else if (!request.cubin) {
    print_members(json);
  }
}

}  // namespace warpfold::cli
