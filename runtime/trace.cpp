#include "runtime/trace.h"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>

namespace warpfold::runtime {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("warpfold");
  return handle;
}

}  // namespace

TraceRange::TraceRange(std::string_view name) noexcept {
  std::array<char, 32> text{};
  std::copy_n(name.begin(), std::min(name.size(), text.size() - 1), text.begin());
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = text.data();
  nvtxDomainRangePushEx(domain(), &event);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(domain()); }

}  // namespace warpfold::runtime
