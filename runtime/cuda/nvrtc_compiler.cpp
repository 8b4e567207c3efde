#include "runtime/cuda/nvrtc_compiler.h"

#include <algorithm>
#include <memory>

#include "runtime/cuda/nvrtc_guards.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/cuda/nvrtc_search.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

// The assembler leaves out what is zero.
std::uint32_t number_before(std::string_view report, std::string_view unit) {
  const std::size_t end = report.find(unit);
  if (end == std::string_view::npos) return 0;
  const std::string_view head = report.substr(0, end);
  return parse_number<std::uint32_t>(head.substr(head.rfind(' ') + 1)).value_or(0);
}

std::optional<Resources> resources_in(std::string_view log, const std::string& symbol) {
  const std::size_t start = log.rfind("Function properties for " + symbol + '\n');
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view report = log.substr(start);
  return Resources{number_before(report, " registers"), number_before(report, " bytes smem"),
                   std::max(number_before(report, " bytes stack frame"),
                            number_before(report, " bytes cumulative stack"))};
}

}  // namespace

const NvrtcLibrary& NvrtcCompiler::library() const {
  const std::lock_guard lock(load_mutex_);
  if (!nvrtc_) nvrtc_ = load_nvrtc(driver_version_);
  return *nvrtc_;
}

Recipe NvrtcCompiler::recipe(int architecture) const {
  const NvrtcLibrary& nvrtc = library();
  return nvrtc_recipe(
      nvrtc.version, nvrtc.build,
      choose_target(architecture, nvrtc.architectures, nvrtc.version, driver_version_));
}

std::optional<Recipe> NvrtcCompiler::likely_recipe(int architecture) const {
  std::call_once(searched_, [&] {
    for (const std::filesystem::path& path : find_nvrtc(driver_version_, 1)) {
      installed_ = {likely_version_of(path), build_of(path)};
    }
  });
  if (!installed_) return std::nullopt;
  return nvrtc_recipe(installed_->likely_version, installed_->build, {true, architecture});
}

int NvrtcCompiler::suitability(const Recipe& other, int architecture) const {
  return nvrtc_suitability(other, architecture, driver_version_);
}

Binary NvrtcCompiler::compile(const Stub& source, const Recipe& recipe) const {
  const NvrtcLibrary& nvrtc = library();
  const auto check = [&](nvrtcResult result, const std::string& log = "") {
    if (result == NVRTC_SUCCESS) return;
    fail(ErrorCode::kCompileFailed, "{} cannot compile {} for {}: {}\n{}", recipe.compiler,
         source.description, recipe.target, nvrtc.error_string(result), log.c_str());
  };

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const std::vector<const char*> options = c_strings(recipe.options);

  const NvrtcUse use;
  const LocaleGuard locale(nvrtc);
  nvrtcProgram program = nullptr;
  check(nvrtc.create_program(&program, source.text.c_str(), "kernel.cu",
                             static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.destroy_program)> owner(&program,
                                                                             nvrtc.destroy_program);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };

  const nvrtcResult result =
      nvrtc.compile_program(program, static_cast<int>(options.size()), options.data());
  NvrtcUse::guard_exit();
  const std::string log = fetch(nvrtc.get_log_size, nvrtc.get_log);
  check(result, log);
  std::string ptx = fetch(nvrtc.get_ptx_size, nvrtc.get_ptx);
  if (ptx.ends_with('\0')) ptx.pop_back();
  if (!recipe.target.starts_with("sm_")) return {std::move(ptx)};
  return {fetch(nvrtc.get_cubin_size, nvrtc.get_cubin), std::move(ptx),
          resources_in(log, source.symbol)};
}

}  // namespace warpfold::runtime
