// The visibility of the library's symbols.
#pragma once

/// Marks what the shared library exports.
#define NBTWIN_API __attribute__((visibility("default")))
