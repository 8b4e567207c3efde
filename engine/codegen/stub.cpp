#include "engine/codegen/stub.h"

#include "engine/codegen/stub_parts.h"

namespace warpfold::detail {

int feature_level(int architecture, bool portable) {
  if (architecture < 80) return 75;
  return portable || architecture < 90 ? 80 : 90;
}

runtime::Stub write_stub(const Blueprint& kernel, int level) {
  constexpr std::string_view kFrame = R"(#include "elements.cuh"
{structs}
#define WF_FEATURE_LEVEL {level}
{includes}
{declarations}
namespace warpfold::device {{

using GivenWords = Operands<{words}>;

{glue}
WF_KERNEL({bounds}) void {symbol}({first}, GivenWords operands) {{
  {body}
}}
WF_EXPORT_KERNEL({symbol})

}}  // namespace warpfold::device
{definitions})";
  using fmt::arg;
  const auto* of_program = std::get_if<ProgramSpec>(&kernel.spec);
  if (of_program != nullptr && of_program->cluster_blocks != 1 && level < 90) {
    runtime::fail(ErrorCode::kUnsupported,
                  "launch: clusters need sm_90, but the kernel is for sm_{}", level);
  }
  const ArgumentLayout layout(kernel);
  const StubParts parts =
      of_program != nullptr
          ? program_kernel(*kernel.program, *of_program, layout)
          : operator_kernel(*kernel.op, std::get<KernelSpec>(kernel.spec), layout);
  return {parts.symbol,
          fmt::format("{} ({}{})", parts.title, parts.details, level < 90 ? ", portable" : ""),
          fmt::format(kFrame, arg("structs", parts.structs), arg("level", level),
                      arg("includes", parts.includes), arg("declarations", parts.declarations),
                      arg("words", std::max<std::size_t>(layout.words().size(), 1)),
                      arg("glue", parts.glue), arg("bounds", parts.bounds),
                      arg("symbol", parts.symbol), arg("first", parts.first_argument),
                      arg("body", parts.body), arg("definitions", parts.definitions)),
          parts.labels};
}

}  // namespace warpfold::detail
