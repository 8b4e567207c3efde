#include "engine/op/checker.h"

#include <warpfold/op.h>

#include "engine/op/names.h"

namespace warpfold::detail {

bool is_one_line(std::string_view name) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  return name.size() <= kMaxNameBytes && std::ranges::none_of(name, is_control);
}

Checker::Checker(std::string_view kind, std::string_view name) : takes_shapes_(kind == "operator") {
  if (name.empty() || !is_one_line(name)) {
    runtime::fail(ErrorCode::kInvalidArgument, "the name {} must be one line of 1 to {} bytes",
                  quoted(name), kMaxNameBytes);
  }
  title_ = fmt::format("{} '{}'", kind, name);
}

void Checker::require(const std::string& text, std::string_view part) const {
  if (text.empty()) refuse("it needs `{}`", part);
}

void Checker::check_count(std::size_t count, std::string_view role, std::size_t limit) const {
  if (count > limit) refuse("{} {}s are more than the limit of {}", count, role, limit);
}

void Checker::check_name(std::string_view name, std::string_view role,
                         std::vector<std::string_view>& taken) const {
  if (const auto flaw = why_not_a_name(name)) refuse("{} name {} {}", role, quoted(name), *flaw);
  if (std::ranges::count(taken, name) != 0) refuse("{} name '{}' is in use already", role, name);
  taken.push_back(name);
}

void Checker::check_shape(const Field& field, std::string_view role) const {
  if (!field.shape.empty() && (!takes_shapes_ || role == "table")) {
    refuse("{} '{}' has a shape, which only an operator's fields, inputs, outputs and seeds may",
           role, field.name);
  }
  constexpr std::int64_t kMost = 4 * kMaxStateBytes;
  for (std::int64_t elements = 1; const std::int64_t extent : field.shape) {
    elements *= std::clamp<std::int64_t>(extent, 0, kMost + 1);
    if (elements >= 1 && elements <= kMost) continue;
    refuse("the shape of {} '{}' must have from 1 to {} elements", role, field.name, kMost);
  }
}

void Checker::clean_texts(std::span<std::string* const> texts) const {
  std::size_t bytes = 0;
  for (const std::string* text : texts) bytes += text->size();
  if (bytes > kMaxSourceBytes) refuse("{} bytes of source are more than the limit of 1 MiB", bytes);
  for (std::string* text : texts) {
    if (text->find('\0') != std::string::npos) refuse("its source holds a NUL byte; use UTF-8");
    std::string clean;
    for (std::size_t i = text->starts_with("\xef\xbb\xbf") ? 3 : 0; i < text->size(); ++i) {
      if ((*text)[i] == '\r' && (*text)[i + 1] == '\n') continue;
      clean += (*text)[i] == '\r' ? '\n' : (*text)[i];
    }
    *text = clean.find_first_not_of(" \t\n") == std::string::npos ? "" : clean;
  }
}

}  // namespace warpfold::detail
