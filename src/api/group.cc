// The calls on groups: their arguments are checked, and described in a signature.
#include <memory>
#include <string_view>

#include "api/describe.h"
#include "api/traced.h"
#include "core/cancellation.h"
#include "group/channel.h"
#include "group/schedules.h"

using namespace sheaf;
using group::Collective;
using group::Signature;

struct sheaf_group {
  group::Channel channel;
  std::atomic<bool> is_in_call{false};  // it orders the calls of different threads
};

namespace {

// Runs `body(channel)` as the group's one call. Any failure of it is told to the peers.
template <class Body>
SHEAF_ALWAYS_INLINE Status call(sheaf_group* group, Body body) {
  SHEAF_TRY(api::require(group, "group"));
  if (group->channel.is_inherited()) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "group was created before fork, and only the parent process can use it");
  }
  if (group->is_in_call.exchange(true, std::memory_order_acquire))
    return fail(SHEAF_ERR_BUSY, "group is in another call, and takes one at a time");
  Status status = group->channel.health();
  if (status == SHEAF_OK) status = guarded([&] { return body(group->channel); });
  if (status != SHEAF_OK) group->channel.refuse_call(status);
  group->is_in_call.store(false, std::memory_order_release);
  return status;
}

// ---- Checks ----

struct Buffer {
  const char* name;
  const void* first;
  size_t bytes;
};

Status check_buffer(const Buffer& buffer, size_t alignment = 1) {
  if (buffer.bytes == 0) return SHEAF_OK;
  SHEAF_TRY(api::require(buffer.first, buffer.name));
  if ((address(buffer.first) & (alignment - 1)) != 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "%s is %p; it must be aligned to %zu bytes", buffer.name,
                buffer.first, alignment);
  }
  if (buffer.bytes <= PTRDIFF_MAX && buffer.bytes <= UINTPTR_MAX - address(buffer.first))
    return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %p, and its %zu bytes overflow an address", buffer.name,
              buffer.first, buffer.bytes);
}

// `in_place` says how the two may overlap, and `is_in_place` whether they do so.
Status check_buffers(const Buffer& dst, const Buffer& src, size_t alignment, bool is_in_place,
                     const char* in_place) {
  SHEAF_TRY(check_buffer(dst, alignment));
  SHEAF_TRY(check_buffer(src, alignment));
  if (is_in_place || dst.bytes == 0 ||
      !spans_overlap({Role::kDestination, 0, address(dst.first), dst.bytes},
                     {Role::kSource, 1, address(src.first), src.bytes}))
    return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG,
              "dst (%p, %zu bytes) overlaps src (%p, %zu bytes); they must be apart, or %s",
              dst.first, dst.bytes, src.first, src.bytes, in_place);
}

Status multiply_size(size_t count, size_t each, const char* name, size_t* bytes) {
  if (!__builtin_mul_overflow(count, each, bytes)) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %zu, whose size in bytes overflows", name, count);
}

Status check_root(const group::Channel& channel, unsigned root) {
  if (root < channel.ranks()) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "root is %u; the ranks are 0 to %u", root,
              channel.ranks() - 1);
}

// What a rank can refuse and still tell the others of.
Status check_own_params(const sheaf_group_params_t& params, sheaf_group_t** group) {
  if (params.rank >= params.ranks) {
    return fail(SHEAF_ERR_INVALID_ARG, "rank is %u; the ranks are 0 to %u", params.rank,
                params.ranks - 1);
  }
  if (params.timeout_ms < 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "timeout_ms is %d; it must be positive, or 0 for no limit",
                params.timeout_ms);
  }
  SHEAF_TRY(api::require(group, "group"));
  return cpu::machine().bad_setting.report();
}

// ---- Describing a call ----

uint64_t hash_of(const void* first, size_t bytes) {
  return std::hash<std::string_view>()({static_cast<const char*>(first), bytes});
}

// A reduction's arithmetic, over one source for each rank.
struct Arithmetic {
  // To zero the whole struct would take a tenth of a short call.
  explicit Arithmetic(const Signature& call) : signature(call) {}

  Status choose(const group::Channel& channel, unsigned dtype, unsigned op, double alpha) {
    SHEAF_TRY(operation.choose(nullptr, dtype, op, alpha));
    SHEAF_TRY(operation.plan(channel.ranks(), &fold));
    std::memcpy(&signature.alpha_bits, &alpha, sizeof alpha);
    const bool is_custom = custom::is_custom(fold);
    signature.dtype = is_custom ? Signature::kCustomType : dtype;
    signature.op = is_custom ? hash_of(type().name, std::strlen(type().name)) + type().size : op;
    return SHEAF_OK;
  }

  const catalog::Type& type() const { return operation.type(); }
  // `payload` is the most bytes that a step sends.
  Status begin(group::Channel& channel, size_t payload) const {
    return channel.begin(signature, fold,
                         payload <= group::Layout::kMaxShortPayload &&
                             type().alignment <= group::Layout::kShortPayloadOffset);
  }

  Signature signature;
  api::Operation operation;
  Fold fold;
};

SHEAF_ALWAYS_INLINE Status reduce(group::Channel& channel, void* dst, const void* src, size_t count,
                                  unsigned dtype, unsigned op, double alpha, unsigned root) {
  const bool is_to_all = root == group::kEveryRank;
  Arithmetic arithmetic({is_to_all ? Collective::kAllreduce : Collective::kReduce, count});
  arithmetic.signature.root = is_to_all ? 0 : root;
  SHEAF_TRY(arithmetic.choose(channel, dtype, op, alpha));
  const catalog::Type& type = arithmetic.type();
  size_t& bytes = arithmetic.fold.bytes;
  SHEAF_TRY(multiply_size(count, type.size, "count", &bytes));
  SHEAF_TRY(check_buffers({"dst", dst, is_to_all || root == channel.rank() ? bytes : 0},
                          {"src", src, bytes}, type.alignment, dst == src, "the same"));
  SHEAF_TRACE_POST(nullptr, is_to_all ? "group allreduce" : "group reduce", arithmetic.fold, dtype,
                   op);
  SHEAF_TRY(arithmetic.begin(channel, bytes));
  return group::reduce(channel,
                       {static_cast<uint8_t*>(dst), static_cast<const uint8_t*>(src), type.size},
                       bytes, root);
}

// For a call with no arithmetic, in which a rank sends up to `bytes`. `run` follows its schedule.
template <class Run>
Status move_bytes(group::Channel& channel, const Signature& signature, size_t bytes,
                  [[maybe_unused]] const char* kind, Run run) {
  const Fold copy{nullptr, bytes, 1, catalog::kCopyKernel, {}};
  SHEAF_TRACE_POST(nullptr, kind, copy, SHEAF_UINT8, SHEAF_OP_SENTINEL);
  SHEAF_TRY(channel.begin(signature, copy, copy.bytes <= group::Layout::kMaxShortPayload));
  return run();
}

}  // namespace

sheaf_status_t sheaf_group_create(const sheaf_group_params_t* params, sheaf_group_t** group) {
  SHEAF_TRY(api::check_size(params, "params"));
  if (params->ranks - 1 >= SHEAF_MAX_GROUP_RANKS) {
    return fail(SHEAF_ERR_INVALID_ARG, "ranks is %u; it must be from 1 to %d", params->ranks,
                SHEAF_MAX_GROUP_RANKS);
  }
  if (params->exchange == nullptr && params->ranks > 1) return api::require(nullptr, "exchange");
  return guarded([&] {
    auto made = std::make_unique<sheaf_group>();
    SHEAF_TRY(made->channel.join(*params, check_own_params(*params, group)));
    *group = made.release();
    return SHEAF_OK;
  });
}

sheaf_status_t sheaf_group_destroy(sheaf_group_t* group) {
  const NoCancellation no_cancellation;
  delete group;
  return SHEAF_OK;
}

sheaf_status_t sheaf_group_allreduce(sheaf_group_t* group, void* dst, const void* src, size_t count,
                                     sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  return call(group, [&](group::Channel& channel) {
    return reduce(channel, dst, src, count, dtype, op, alpha, group::kEveryRank);
  });
}

sheaf_status_t sheaf_group_reduce(sheaf_group_t* group, void* dst, const void* src, size_t count,
                                  sheaf_dtype_t dtype, sheaf_op_t op, double alpha, unsigned root) {
  return call(group, [&](group::Channel& channel) {
    SHEAF_TRY(check_root(channel, root));
    return reduce(channel, dst, src, count, dtype, op, alpha, root);
  });
}

sheaf_status_t sheaf_group_reduce_scatter(sheaf_group_t* group, void* dst, const void* src,
                                          const size_t* counts, sheaf_dtype_t dtype, sheaf_op_t op,
                                          double alpha) {
  return call(group, [&](group::Channel& channel) {
    SHEAF_TRY(api::require_array(counts, "counts"));
    const size_t counts_bytes = channel.ranks() * sizeof *counts;
    Arithmetic arithmetic({Collective::kReduceScatter, hash_of(counts, counts_bytes)});
    SHEAF_TRY(arithmetic.choose(channel, dtype, op, alpha));
    const catalog::Type& type = arithmetic.type();
    size_t total = 0;
    size_t before = 0;
    size_t longest = 0;
    for (unsigned rank = 0; rank < channel.ranks(); ++rank) {
      if (rank == channel.rank()) before = total;
      longest = std::max(longest, counts[rank]);
      if (__builtin_add_overflow(total, counts[rank], &total)) total = SIZE_MAX;
    }
    size_t bytes = 0;
    SHEAF_TRY(multiply_size(total, type.size, "the sum of counts", &bytes));
    const Buffer piece{"dst", dst, counts[channel.rank()] * type.size};
    SHEAF_TRY(check_buffers(piece, {"src", src, bytes}, type.alignment,
                            dst == src || address(dst) == address(src) + before * type.size,
                            "dst must be the start of src or this rank's piece of it"));
    if (piece.bytes != 0 && spans_overlap({Role::kDestination, 0, address(dst), piece.bytes},
                                          {Role::kSource, 1, address(counts), counts_bytes}))
      return fail(SHEAF_ERR_INVALID_ARG, "dst overlaps counts");
    arithmetic.fold.bytes = piece.bytes;
    SHEAF_TRACE_POST(nullptr, "group reduce_scatter", arithmetic.fold, dtype, op);
    SHEAF_TRY(arithmetic.begin(
        channel, std::min(longest * type.size, channel.capacity()) * channel.ranks()));
    return group::reduce_scatter(
        channel, {static_cast<uint8_t*>(dst), static_cast<const uint8_t*>(src), type.size}, counts);
  });
}

sheaf_status_t sheaf_group_allgather(sheaf_group_t* group, void* dst, const void* src,
                                     size_t bytes) {
  return call(group, [&](group::Channel& channel) {
    size_t total = 0;
    SHEAF_TRY(multiply_size(bytes, channel.ranks(), "bytes", &total));
    SHEAF_TRY(check_buffers({"dst", dst, total}, {"src", src, bytes}, 1,
                            address(src) == address(dst) + channel.rank() * bytes,
                            "src must be this rank's piece of dst"));
    return move_bytes(channel, {Collective::kAllgather, bytes}, bytes, "group allgather", [&] {
      return group::allgather(channel, static_cast<uint8_t*>(dst), static_cast<const uint8_t*>(src),
                              bytes);
    });
  });
}

sheaf_status_t sheaf_group_alltoall(sheaf_group_t* group, void* dst, const void* src,
                                    size_t bytes) {
  return call(group, [&](group::Channel& channel) {
    size_t total = 0;
    SHEAF_TRY(multiply_size(bytes, channel.ranks(), "bytes", &total));
    SHEAF_TRY(check_buffers({"dst", dst, total}, {"src", src, total}, 1, dst == src, "the same"));
    return move_bytes(channel, {Collective::kAlltoall, bytes}, total, "group alltoall", [&] {
      return group::alltoall(channel, static_cast<uint8_t*>(dst), static_cast<const uint8_t*>(src),
                             bytes);
    });
  });
}

sheaf_status_t sheaf_group_broadcast(sheaf_group_t* group, void* buffer, size_t bytes,
                                     unsigned root) {
  return call(group, [&](group::Channel& channel) {
    SHEAF_TRY(check_root(channel, root));
    SHEAF_TRY(check_buffer({"buffer", buffer, bytes}));
    Signature signature{Collective::kBroadcast, bytes};
    signature.root = root;
    return move_bytes(channel, signature, bytes, "group broadcast", [&] {
      return group::broadcast(channel, static_cast<uint8_t*>(buffer), bytes, root);
    });
  });
}

sheaf_status_t sheaf_group_barrier(sheaf_group_t* group) {
  return call(group, [&](group::Channel& channel) {
    return move_bytes(channel, {Collective::kBarrier}, 0, "group barrier",
                      [&] { return group::barrier(channel); });
  });
}
