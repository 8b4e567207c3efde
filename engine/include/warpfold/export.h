// Marks what the library exports. All else in it is hidden. C programs include this too.
#pragma once

#define WARPFOLD_API __attribute__((visibility("default")))
