// What becomes of the library in a forked child.
//
// The child has only the thread that forked, so a mutex that another held stays locked, here and in
// NVRTC, and the driver does not work there at all. Every way in is therefore closed to a child of
// a process that has used a device. The emulator keeps the rule too, so that tests find the fault.
#pragma once

namespace warpfold::runtime {

// Call it before any lock is taken. Throws kNoDevice in a child that was forked after a call of it.
void enter_library();

// Whether this process is such a child. It must then make no call into the driver.
bool is_forked_child() noexcept;

}  // namespace warpfold::runtime
