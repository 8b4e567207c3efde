#include "engine/codegen/user_text.h"

#include <fmt/ranges.h>

#include <set>

namespace warpfold::detail {
namespace {

// Braces may narrow, as an assignment would. A body that can end without a return is an error.
constexpr std::string_view kDiagnostics = R"(
#ifdef __CUDACC__
#pragma nv_diag_suppress 2361, 2362, 2464
#pragma nv_diag_error 940
#else
#pragma GCC diagnostic ignored "-Wnarrowing"
#pragma GCC diagnostic error "-Wreturn-type"
#endif
)";

}  // namespace

std::string commas(const Texts& texts) { return fmt::format("{}", fmt::join(texts, ", ")); }

Texts operator+(Texts first, const Texts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string full_name(DType type) {
  return type == boolean ? "bool" : fmt::format("::warpfold::device::{}", name_of(type));
}

std::string undefine(const std::vector<std::string_view>& names) {
  std::string text;
  for (const std::string_view name : std::set(names.begin(), names.end())) {
    text += fmt::format("#undef {}\n", name);
  }
  return text;
}

// The templates' macros would otherwise take their names from the user.
std::string before_bodies(const std::vector<std::string_view>& names) {
  return fmt::format(
      "{}{}{}", kDiagnostics,
      undefine({"WF_ALWAYS_INLINE", "WF_BLOCK_SHAPE", "WF_BUILT_IN", "WF_CLUSTER_BLOCKS",
                "WF_CONSTANT", "WF_DEVICE", "WF_EXPORT_KERNEL", "WF_FEATURE_LEVEL", "WF_FROM_LIBM",
                "WF_GRID", "WF_KERNEL", "WF_OUTLINED", "WF_OWN_SHARED", "WF_PRAGMA", "WF_UNROLL"}),
      undefine(names));
}

// A blank line keeps a last backslash from swallowing what follows.
std::string labelled(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("#line 1 \"{}\"\n{}\n\n", label, text);
}

std::string labelled_function(std::string_view label, std::string_view signature,
                              std::string_view body, const Frame& frame) {
  return fmt::format("#line 1 \"{}\"\n{} {{ {}\n{}{} }}\n", label, signature, frame.opening,
                     labelled(label, body), frame.closing);
}

}  // namespace warpfold::detail
