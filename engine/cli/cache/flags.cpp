// The flags of `warpfold cache`.
#include "engine/cli/flags.h"

#include <fmt/ranges.h>

#include <functional>
#include <memory>

#include "engine/cli/cache/commands.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/parallel.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

using runtime::fail;

constexpr const char* kUnitsHelp =
    "A SIZE is such as 500M or 0.5GiB (in 1,024s) or 500MB (in 1,000s).\n"
    "A TIME is such as 30d, 12h, 90min or '2 weeks'.";

struct Requests {
  std::string directory;
  bool json = false;
  ListRequest list;
  ShowRequest show;
  bool repair = false;
  PruneRequest prune;
  std::string bundle;
  Filter filter;         // of clear and export
  bool dry_run = false;  // of clear and import
  WarmRequest warm;
};

std::size_t parse_choice(std::span<const std::string_view> choices, const std::string& text) {
  const auto found = std::ranges::find(choices, CLI::detail::to_lower(text));
  if (found != choices.end()) return found - choices.begin();
  fail(ErrorCode::kInvalidArgument, "'{}' is not one of {}", text, fmt::join(choices, ", "));
}

auto one_of(std::vector<std::string_view> choices) {
  return [choices = std::move(choices)](const std::string& text) {
    return std::string(choices[parse_choice(choices, text)]);
  };
}

SortKey parse_sort_key(const std::string& text) {
  constexpr std::array<std::string_view, 8> kNames{"kernel", "key",  "operator",  "type",
                                                   "arch",   "size", "registers", "last-use"};
  // The words of the other flags, the table's heading and the JSON mean the same.
  constexpr std::array<std::pair<std::string_view, SortKey>, 6> kOthers{
      {{"op", SortKey::kOperator},
       {"types", SortKey::kType},
       {"architecture", SortKey::kArchitecture},
       {"bytes", SortKey::kSize},
       {"regs", SortKey::kRegisters},
       {"last_use", SortKey::kLastUse}}};
  for (const auto& [name, key] : kOthers) {
    if (CLI::detail::to_lower(text) == name) return key;
  }
  return static_cast<SortKey>(parse_choice(kNames, text));
}

// Takes "sm_90", "sm90", "90" and "9.0".
std::string parse_architecture(const std::string& text) {
  std::string name = CLI::detail::to_lower(text);
  if (name == runtime::kEmulatorTarget || runtime::parse_target(name)) return name;
  if (name.starts_with("sm")) name.erase(0, 2);
  if (name.size() > 2 && name[name.size() - 2] == '.') name.erase(name.size() - 2, 1);
  if (runtime::parse_target("sm_" + name)) return "sm_" + name;
  fail(ErrorCode::kInvalidArgument,
       "'{}' is not an architecture, such as sm_90 (with no suffix), or emulator", text);
}

TypePair parse_type_pair(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) return {parse_dtype(text)};
  return {parse_dtype(text.substr(0, colon)), parse_dtype(text.substr(colon + 1))};
}

std::string parse_key_prefix(const std::string& text) {
  std::string prefix = CLI::detail::to_lower(text.substr(text.rfind('/') + 1));
  if (prefix.ends_with(".wfk")) prefix.resize(prefix.rfind('.'));
  if (!prefix.empty() && prefix.find_first_not_of("0123456789abcdef") == prefix.npos) return prefix;
  fail(ErrorCode::kInvalidArgument, "'{}' is not the start of a key; see `warpfold cache list`",
       text);
}

std::size_t parse_jobs(const std::string& text) {
  const std::uint64_t jobs = runtime::parse_count(text);
  if (jobs >= 1 && jobs <= runtime::kMaxThreads) return jobs;
  fail(ErrorCode::kInvalidArgument, "it is {}, but must be from 1 to {}", jobs,
       runtime::kMaxThreads);
}

// Its items are between commas, and it may be given again.
template <class Item, class Parse>
CLI::Option* add_list(CLI::App& command, const std::string& names, const std::string& value_name,
                      std::vector<Item>& items, const Parse& parse, const std::string& help) {
  const auto store = [name = split_at_commas(names)[0], &items,
                      parse](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      for (const std::string& text : split_at_commas(list)) {
        items.push_back(parse_as_usage(name, parse, text));
      }
    }
  };
  return command.add_option_function<std::vector<std::string>>(names, store, help)
      ->type_name(value_name + "[,...]")
      ->expected(1)
      ->allow_extra_args(false)
      ->take_all();
}

void add_filter(CLI::App& command, Filter& filter) {
  const auto type_name = [](const std::string& text) {
    return std::string(name_of(parse_dtype(text)));
  };
  add_list(
      command, "--op,--ops", "NAME", filter.names, [](const std::string& text) { return text; },
      "Only these operators, loops or kernels");
  add_list(command, "--type,--types", "T", filter.types, type_name,
           "Only with arrays of these types");
  add_list(command, "--arch", "ARCH", filter.targets, parse_architecture,
           "Only for these architectures, such as sm_90");
  add_list(command, "--call,--calls", "CALL", filter.calls,
           one_of({"scan", "reduce", "select", "iterate_until", "launch"}),
           "Only scan, reduce, select, iterate_until or launch");
  add_parsed(command, "--min-size", "SIZE", filter.min_bytes, runtime::parse_size,
             "Only this large, or larger");
  add_parsed(command, "--min-registers", "N", filter.min_registers, runtime::parse_count,
             "Only with this many registers, or more");
  add_parsed(command, "--older-than", "TIME", filter.older_than, runtime::parse_duration,
             "Only unused for this long");
  add_parsed(command, "--newer-than", "TIME", filter.newer_than, runtime::parse_duration,
             "Only used within this time");
  command.add_flag("--other-releases", filter.other_releases,
                   "Only those that another release of Warpfold built, which this one cannot use");
  command.footer(kUnitsHelp);
}

CacheContext context_of(const Requests& requests) {
  runtime::CacheSettings settings =
      runtime::resolve_settings({.on_disk = true, .directory = requests.directory});
  if (!settings.bad_variables.empty()) throw CLI::ValidationError(settings.bad_variables[0]);
  if (!settings.directory) fail(ErrorCode::kIo, "{}", settings.why_no_directory);
  return {settings, runtime::DiskCache(*settings.directory), requests.json,
          log_level_from_environment()};
}

class Builder {
 public:
  Builder(CLI::App& cache, bool& succeeded) : cache_(cache), succeeded_(succeeded) {}

  void add_reports() {
    add("path", "Print the cache's directory",
        [](auto& context, auto&) { print_cache_path(context); });
    add("stats", "Count the cached kernels, against the caps",
        [](auto& context, auto&) { print_cache_stats(context); });

    CLI::App& list = add("list", "List the cached kernels",
                         [](auto& context, auto& given) { list_cache(context, given.list); });
    add_parsed(list, "--bundle", "FILE", requests_->list.bundle, parse_path,
               "Those in this bundle instead");
    add_filter(list, requests_->list.filter);
    add_parsed(list, "--sort", "BY", requests_->list.sort, parse_sort_key,
               "kernel (the default), key, operator, type or arch; or from the greatest down: "
               "size, registers or last-use");
    list.add_flag("-r,--reverse", requests_->list.reverse, "Reverse the order");

    CLI::App& show = add("show", "Describe one kernel, or give its source, PTX or cubin",
                         [](auto& context, auto& given) { show_entry(context, given.show); });
    add_parsed(show, "key", "KEY", requests_->show.key_prefix, parse_key_prefix,
               "Enough of its key's first digits to tell it from the others")
        ->required();
    CLI::Option* source =
        show.add_flag("--source", requests_->show.source, "Print the generated source");
    show.add_flag("--ptx", requests_->show.ptx, "Print the PTX")->excludes(source);
    add_parsed(show, "--cubin", "FILE", requests_->show.cubin, parse_path,
               "Write the cubin here, for nvdisasm or cuobjdump");
  }

  void add_upkeep() {
    add("verify", "Check every entry, and exit with 1 if any is damaged",
        [](auto& context, auto& given) {
          // A volume that is not mounted must not pass for a sound one.
          if (!given.directory.empty()) context.cache.check_readable();
          return verify_cache(context, given.repair);
        })
        .add_flag("--repair", requests_->repair,
                  "Remove the damaged ones, which are rebuilt when they are next needed");

    PruneRequest& rule = requests_->prune;
    CLI::App& prune =
        add("prune", "Remove the least recently used kernels",
            [](auto& context, auto& given) { return prune_cache(context, given.prune); });
    prune.footer(std::string("With no limit it applies the cache's own caps.\n") + kUnitsHelp);
    add_parsed(prune, "--max-size", "SIZE", rule.max_bytes, runtime::parse_size,
               "Until the rest fit in this");
    add_parsed(prune, "--max-entries", "N", rule.max_entries, runtime::parse_count,
               "Until this many are left");
    add_parsed(prune, "--older-than", "TIME", rule.older_than, runtime::parse_duration,
               "All that were unused for this long");
    prune.add_flag("-n,--dry-run", rule.dry_run, "Only print what would go");

    CLI::App& clear = add("clear", "Remove the cached kernels, or some of them, and nothing else",
                          [](auto& context, auto& given) {
                            return clear_cache(context, given.filter, given.dry_run);
                          });
    add_filter(clear, requests_->filter);
    clear.add_flag("-n,--dry-run", requests_->dry_run, "Only print what would go");
  }

  void add_warm() {
    WarmRequest& request = requests_->warm;
    CLI::App& warm = add("warm", "Compile kernels ahead of time, with or without a GPU",
                         [](auto& context, Requests& given) {
                           check_warm(given.warm);
                           return warm_cache(context, given.warm);
                         });
    warm.footer(
        "Examples:\n"
        "  warpfold cache warm --ops sum,max --types f32,i32 --arch sm_90\n"
        "  WARPFOLD_MANIFEST=app.jsonl ./app && warpfold cache warm app.jsonl --arch sm_80,sm_90\n"
        "--ops covers every kernel for contiguous arrays, which is some 200 for each operator and "
        "type.");
    const auto add_manifests = [&request](const std::vector<std::string>& paths) {
      for (const std::string& path : paths) {
        if (runtime::parse_target(path)) {
          throw CLI::ValidationError("--arch", "put commas between its values, as in sm_80,sm_90");
        }
        request.manifests.push_back(parse_as_usage("manifest", parse_path, path));
      }
    };
    warm.add_option_function<std::vector<std::string>>(
            "manifests,--manifest", add_manifests,
            "Calls that a run recorded, with WARPFOLD_MANIFEST set")
        ->type_name("FILE");
    CLI::Option* ops = add_list(warm, "--ops,--op", "OP", request.coverage.ops, parse_op,
                                "Built-in operators, such as sum,max");
    add_list(warm, "--types,--type", "T[:T]", request.coverage.types, parse_type_pair,
             "Their arrays' types, such as f32,i32; u8:i64 gives the output another")
        ->needs(ops);
    add_list(warm, "--calls,--call", "CALL", request.coverage.calls, one_of({"scan", "reduce"}),
             "Only scan, or only reduce")
        ->needs(ops);
    add_list(warm, "--over", "KIND", request.coverage.partitions,
             one_of({kPartitionNames.begin(), kPartitionNames.end()}),
             "Only flat, axis, axes (several at once), blocks, offsets or flags")
        ->needs(ops);
    add_list(warm, "--arch", "ARCH", request.targets, parse_architecture,
             "Such as sm_80,sm_90, or emulator; by default this machine's GPUs");
    warm.add_flag("--portable", request.portable, "For engines that set portable_kernels");
    add_parsed(warm, "-j,--jobs", "N", request.jobs, parse_jobs,
               "Compiles at a time; by default one for each core, up to 32");
    warm.add_flag("-n,--dry-run", request.dry_run, "Only print the kernels");
  }

  void add_transfers() {
    CLI::App& out =
        add("export", "Write the GPU kernels to one file, a bundle",
            [](auto& context, auto& given) { export_bundle(context, given.bundle, given.filter); });
    add_parsed(out, "file", "FILE", requests_->bundle, parse_path, "The bundle to write")
        ->required();
    add_filter(out, requests_->filter);

    CLI::App& in = add(
        "import", "Add a bundle's kernels, all or none",
        [](auto& context, auto& given) { import_bundle(context, given.bundle, given.dry_run); });
    in.footer("To use a bundle where it lies, name it in WARPFOLD_CACHE_LAYERS instead.");
    add_parsed(in, "file", "FILE", requests_->bundle, parse_path, "The bundle to read")->required();
    in.add_flag("-n,--dry-run", requests_->dry_run, "Only check it");
  }

 private:
  static void check_warm(WarmRequest& request) {
    if (request.coverage.ops.empty() && request.manifests.empty()) {
      throw CLI::RequiredError("A manifest, or --ops and --types,");
    }
    if (!request.coverage.ops.empty() && request.coverage.types.empty()) {
      throw CLI::RequiresError("--ops", "--types");
    }
    if (request.targets.empty() && runtime::environment("WARPFOLD_DEVICE") == "emulator") {
      request.targets = {"emulator"};
    }
  }

  // `run` may return whether it succeeded.
  template <class Run>
  CLI::App& add(const std::string& name, const std::string& help, Run run) {
    CLI::App& command = *cache_.add_subcommand(name, help)->footer("");
    add_parsed(
        command, "--dir", "DIR", requests_->directory, parse_path,
        "The cache; by default WARPFOLD_CACHE_DIR, else warpfold under XDG_CACHE_HOME or ~/.cache");
    command.add_flag("--json", requests_->json, "Print the result as JSON");
    command.callback([run, requests = requests_, &succeeded = succeeded_] {
      succeeded = true;
      const CacheContext context = context_of(*requests);
      if constexpr (std::is_void_v<decltype(run(context, *requests))>) {
        run(context, *requests);
      } else {
        succeeded = run(context, *requests);
      }
    });
    return command;
  }

  CLI::App& cache_;
  bool& succeeded_;
  std::shared_ptr<Requests> requests_ = std::make_shared<Requests>();  // the callbacks keep it
};

}  // namespace

void add_cache_command(CLI::App& app, bool& succeeded) {
  CLI::App& cache = *app.add_subcommand("cache", "Inspect, fill, prune and ship the kernel cache");
  cache.require_subcommand(0, 1);
  Builder builder(cache, succeeded);
  builder.add_reports();
  builder.add_upkeep();
  builder.add_warm();
  builder.add_transfers();
  cache.callback([&cache] {
    if (!cache.get_subcommands().empty()) return;
    throw CLI::RequiredError(
        "One of path, stats, list, show, verify, prune, clear, warm, export and import");
  });
}

}  // namespace warpfold::cli
