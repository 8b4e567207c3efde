#include "runtime/cache/settings.h"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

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

bool is_switched_on(const char* variable) {
  constexpr std::array<std::string_view, 4> kOff{"0", "false", "no", "off"};
  std::string value = environment(variable).value_or("0");
  for (char& letter : value) letter |= 0x20;  // lower case, and digits as they are
  return std::ranges::count(kOff, value) == 0;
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
    if (options.on_disk) {
      settings.directory =
          made_absolute(options.directory.empty() ? default_cache_directory() : options.directory);
    }
  } catch (const Error& error) {
    settings.why_no_directory = error.what();
  }

  const auto set_cap = [&](std::uint64_t& cap, std::optional<std::uint64_t> given,
                           const char* variable, auto parse) {
    const std::optional<std::string> text = environment(variable);
    try {
      if (given || text) cap = given ? *given : parse(*text);
    } catch (const Error& error) {
      cap = std::numeric_limits<std::uint64_t>::max();
      settings.bad_variables.push_back(fmt::format("{}: {}", variable, error.what()));
    }
  };
  set_cap(settings.cap.bytes, options.max_bytes, "WARPFOLD_CACHE_MAX_SIZE", parse_size);
  set_cap(settings.cap.entries, options.max_entries, "WARPFOLD_CACHE_MAX_ENTRIES", parse_count);

  for (const fs::path& layer : options.layers.value_or(
           split_at_colons(environment("WARPFOLD_CACHE_LAYERS").value_or("")))) {
    if (!layer.empty()) settings.layers.push_back(made_absolute(layer));
  }
  settings.may_compile = !options.no_compile.value_or(is_switched_on("WARPFOLD_NO_COMPILE"));
  const fs::path manifest =
      options.manifest.value_or(environment("WARPFOLD_MANIFEST").value_or(""));
  if (!manifest.empty()) settings.manifest = made_absolute(manifest);
  settings.max_wait = options.max_wait;
  return settings;
}

}  // namespace warpfold::runtime
