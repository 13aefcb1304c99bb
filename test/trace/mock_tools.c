/* Stands in for a profiler of either vendor's, and prints what it is told. */
#include <stdint.h>
#include <stdio.h>

#ifdef SHEAF_HAVE_NVTX
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#endif

int roctxRangePushA(const char* text) { return printf("push %s\n", text); }
int roctxRangePop(void) { return puts("pop"); }
void roctxMarkA(const char* text) { printf("mark %s\n", text); }
void roctxRangeStop(uint64_t range) { printf("stop %d\n", (int)range); }
uint64_t roctxRangeStartA(const char* text) {
  printf("start %s\n", text);
  return 42;
}

#ifdef SHEAF_HAVE_NVTX
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t find_table) {
  const NvtxExportTableCallbacks* callbacks = find_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)roctxRangePushA;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)roctxRangePop;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)roctxRangeStartA;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)roctxRangeStop;
  *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)roctxMarkA;
  return 1;
}
#endif
