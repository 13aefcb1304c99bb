// The vendor shim: what differs between CUDA, HIP and a plain host compiler, by subject.
#pragma once

#include <sheaf/kernel/vendor/arithmetic.h>
#include <sheaf/kernel/vendor/attributes.h>
#include <sheaf/kernel/vendor/launching.h>
#include <sheaf/kernel/vendor/memory.h>
