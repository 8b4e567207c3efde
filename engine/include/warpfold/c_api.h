/* The C API, for C programs and for other languages to bind. Include this header, not its parts.
   Each name means what its C++ namesake does. docs/c-api.md is the guide.

   Start every struct as zeros, which are its defaults. Set `size`, where there is one, to the
   struct's sizeof: later releases add members to the end of those, and never change the others. A
   call only borrows what it is given. Text is UTF-8, and null stands for empty text.

   Options may be null. A function that makes a handle leaves null if it fails, and a destroy takes
   null. A stream is a CUstream. */
#ifndef WARPFOLD_C_API_H
#define WARPFOLD_C_API_H

#include <warpfold/c/calls.h>
#include <warpfold/c/engine.h>
#include <warpfold/c/prepare.h>
#include <warpfold/c/sources.h>
#include <warpfold/c/values.h>

#endif
