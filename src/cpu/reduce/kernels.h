// The tables of CPU kernels: one per instruction set and layout.
#pragma once

#include <sheaf/kernel/reductions.h>

#include <array>

#include "core/task.h"
#include "cpu/simd/traffic.h"

namespace sheaf::cpu {

// Folds the bytes from `start` on, so that threads can share a task without copying its list.
template <class Sources>
using Kernel = void (*)(const Fold&, const Sources&, size_t start, Traffic);
template <class Sources>
using KernelTable = std::array<Kernel<Sources>, kernel::Reductions::kSize>;

const KernelTable<Listed>& scalar_kernels(Listed);
const KernelTable<Strided>& scalar_kernels(Strided);

// `target` is one of Highway's. These give nullptr for a target that was not compiled.
const KernelTable<Listed>* simd_kernels(Listed, int64_t target);
const KernelTable<Strided>* simd_kernels(Strided, int64_t target);

}  // namespace sheaf::cpu
