// The binary layout of UCC's execution components, from 1.3 to 1.8. UCC installs no header for it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::ucc {

enum Status : int {
  kOk = 0,
  kInProgress = 1,
  kInitialised = 2,
  kNotSupported = -1,
  kInvalidParameter = -3,
  kNoMemory = -4,
  kNoResource = -5,
  kOtherFailure = -6,
};

enum EngineType : int { kCudaStream = 0, kCpuThread = 1, kRocmStream = 2 };

// A predefined type is its position, times this. Any other never reaches a component.
constexpr uint64_t kTypeStep = 8;
using Type = uint64_t;
using Operator = int;

// ---- Tasks. Reductions count elements; strides and copies count bytes. ----

constexpr size_t kMaxInlineSources = 9;
constexpr size_t kMaxBuffers = 7;

struct Reduce {
  void* dst;
  union {
    const void* sources[kMaxInlineSources];
    const void* const* long_list;
  };
  size_t count;
  double alpha;
  Type type;
  Operator op;
  uint16_t n_sources;
};

struct ReduceStrided {
  void* dst;
  const void* first;
  const void* rest;
  size_t stride;
  size_t count;
  double alpha;
  Type type;
  Operator op;
  uint16_t n_rest;
};

struct ReducePairs {
  void* dst[kMaxBuffers];
  const void* left[kMaxBuffers];
  const void* right[kMaxBuffers];
  size_t counts[kMaxBuffers];
  Type type;
  Operator op;
  uint16_t n_pairs;
};

struct Copy {
  const void* src;
  void* dst;
  size_t bytes;
};

struct CopyMany {
  const void* src[kMaxBuffers];
  void* dst[kMaxBuffers];
  size_t bytes[kMaxBuffers];
  size_t n_copies;
};

enum TaskKind : uint16_t {
  kReduce = 1,
  kReduceStrided = 2,
  kReducePairs = 4,
  kCopy = 8,
  kCopyMany = 16
};
enum TaskFlag : uint16_t { kScales = 1, kHasLongList = 2 };

struct TaskArguments {
  TaskKind kind;
  uint16_t flags;  // set only for the first two kinds
  union {
    Reduce reduce;
    ReduceStrided strided;
    ReducePairs pairs;
    Copy copy;
    CopyMany copies;
  };
};

// ---- Executors and tasks. UCC reads the first field of each, to find the component. ----

struct Executor {
  EngineType type;
  void* context;
};

struct Task {
  Executor* executor;
  TaskArguments arguments;
  Status status;
};

struct ExecutorParams {
  static constexpr uint64_t kHasType = 1;
  static constexpr uint64_t kHasTaskKinds = 2;

  uint64_t mask;
  EngineType type;
  uint64_t task_kinds;
};

struct ExecutorCalls {
  Status (*create)(const ExecutorParams*, Executor**);
  Status (*status)(const Executor*);
  Status (*start)(Executor*, void* stream);
  Status (*stop)(Executor*);
  Status (*destroy)(Executor*);
  Status (*post)(Executor*, const TaskArguments*, Task**);
  Status (*test)(const Task*);
  Status (*release)(Task*);
};

struct EventCalls {
  Status (*create)(void** event);
  Status (*destroy)(void* event);
  Status (*record)(void* stream, void* event);
  Status (*test)(void* event);
};

// ---- The one object that a component exports ----

struct Attributes {
  static constexpr uint64_t kWantsThreadMode = 1;
  static constexpr uint64_t kWantsMaxBuffers = 2;
  static constexpr int kManyThreads = 2;

  uint64_t mask;
  int thread_mode;
  int max_buffers;
};

struct Calls {
  Status (*init)(const void* params);
  Status (*describe)(Attributes*);
  Status (*finalize)();
  EventCalls event;
  ExecutorCalls executor;
};

struct Component {
  const char* name;
  unsigned long id;
  void* library;
  int score;
  alignas(8) uint32_t users;  // counted by UCC, from a successful `init` on
  EngineType type;
  void* config;
  const char* config_name;
  const char* config_prefix;
  const void* config_fields;
  size_t config_bytes;
  void* config_links[2];
  // From UCX 1.15 on, a word of flags and then the Calls. The rest is for refusing other layouts.
  uintptr_t tail[116];
};

static_assert(sizeof(Reduce) == 112 && sizeof(ReduceStrided) == 64 && sizeof(ReducePairs) == 240);
static_assert(sizeof(CopyMany) == 176 && sizeof(TaskArguments) == 248 && sizeof(Task) == 264);
static_assert(offsetof(Component, users) == 32 && offsetof(Component, tail) == 96);
static_assert(offsetof(Calls, event) == 24 && offsetof(Calls, executor) == 56);

}  // namespace sheaf::ucc
