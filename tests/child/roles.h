// What the tests need a process of its own for. Each role returns what is printed.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace warpfold::test {

using Json = nlohmann::json;

// cache_roles.cpp. These use NVRTC for sm_90, and no GPU.
Json fetch_scan(const std::string& manner);
[[noreturn]] Json churn(unsigned seed);  // compiles, stores, reads and prunes until it is killed
Json read_until_told();                  // stops itself once it is ready, and ends at SIGUSR1

// guest_roles.cpp. These use WARPFOLD_DEVICE.
Json run_calls();
Json fork_first();
Json fork_while_busy();
Json exit_with_work_queued(bool destroy_context);
Json exit_while_compiling();
Json compile_under_signals();
Json use_locale();

// driver_roles.cpp, for the stand-in driver. The blocks that fill a GPU.
Json fill_device(const std::string& manner);

// faults.cpp. CHILD_FAULT="CALL ERRNO" makes that call fail on files in WARPFOLD_CACHE_DIR. With
// CHILD_FAULT="smb", a locked file can be read only through the descriptor that holds the lock.
int injected_faults();

bool has_loaded_nvrtc();

}  // namespace warpfold::test
