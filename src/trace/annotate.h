// Marks code that exists only for tracing. A build with SHEAF_NO_TRACING has none of it.
#pragma once

#include "config.h"

#ifdef SHEAF_NO_TRACING
#define SHEAF_TRACED(...)
#else
#define SHEAF_TRACED(...) __VA_ARGS__
#endif
