#include "runtime/cache/settings.h"

#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kDefaultWait = std::chrono::seconds(10);

fs::path made_absolute(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  return error ? path : absolute;
}

std::vector<fs::path> split_at_colons(std::string_view text) {
  std::vector<fs::path> paths;
  for (std::size_t start = 0, end = 0; end != text.npos; start = end + 1) {
    end = text.find(':', start);
    paths.emplace_back(text.substr(start, end - start));
  }
  return paths;
}

// The option, else the variable, else nothing. For a variable that cannot be read it is `if_bad`.
template <class Value, class Parse>
std::optional<Value> choose(CacheSettings& settings, const std::optional<Value>& option,
                            const char* variable, Parse parse, Value if_bad) {
  const std::optional<std::string> text = environment(variable);
  if (option || !text) return option;
  try {
    return parse(*text);
  } catch (const Error& error) {
    settings.bad_variables.push_back(fmt::format("{}: {}", variable, error.what()));
    return if_bad;
  }
}

}  // namespace

fs::path default_cache_directory() {
  if (const auto directory = environment("WARPFOLD_CACHE_DIR")) return *directory;
  // The XDG specification says to ignore a relative path.
  const fs::path cache_home = environment("XDG_CACHE_HOME").value_or("");
  if (cache_home.is_absolute()) return cache_home / "warpfold";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "warpfold";
  fail(
      ErrorCode::kIo,
      "there is no ~/.cache/warpfold without HOME; set WARPFOLD_CACHE_DIR, XDG_CACHE_HOME or HOME");
}

CacheSettings resolve_settings(const CacheOptions& options) {
  CacheSettings settings;
  try {
    if (choose(settings, options.on_disk, "WARPFOLD_CACHE_ON_DISK", parse_switch, true)
            .value_or(true)) {
      settings.directory =
          made_absolute(options.directory.empty() ? default_cache_directory() : options.directory);
    }
  } catch (const Error& error) {
    settings.why_no_directory = error.what();
  }

  settings.cap = {choose(
                      settings, options.max_bytes, "WARPFOLD_CACHE_MAX_SIZE",
                      [](auto& text) { return parse_cap(text, parse_size); }, kUnlimited)
                      .value_or(kDefaultCap.bytes),
                  choose(
                      settings, options.max_entries, "WARPFOLD_CACHE_MAX_ENTRIES",
                      [](auto& text) { return parse_cap(text, parse_count); }, kUnlimited)
                      .value_or(kDefaultCap.entries)};
  for (const fs::path& layer : options.layers.value_or(
           split_at_colons(environment("WARPFOLD_CACHE_LAYERS").value_or("")))) {
    if (!layer.empty()) settings.layers.push_back(made_absolute(layer));
  }
  settings.may_compile =
      !choose(settings, options.no_compile, "WARPFOLD_NO_COMPILE", parse_switch, true)
           .value_or(false);
  const fs::path manifest =
      options.manifest.value_or(environment("WARPFOLD_MANIFEST").value_or(""));
  if (!manifest.empty()) settings.manifest = made_absolute(manifest);
  settings.max_wait =
      choose(settings, options.max_wait, "WARPFOLD_CACHE_MAX_WAIT", parse_duration, kDefaultWait)
          .value_or(kDefaultWait);
  return settings;
}

}  // namespace warpfold::runtime
