#include "api/shards.h"

#include <algorithm>
#include <cstdio>

namespace sheaf::api {
namespace {

struct Name {
  Name(const Shards& shards, size_t i) {
    if (i < shards.n_names) {
      std::snprintf(text, sizeof text, "%s", shards.names[i]);
    } else {
      std::snprintf(text, sizeof text, "%s[%zu]", shards.array, i - shards.n_names);
    }
  }

  char text[48] = "";
};

// Whether a range meets the shard at `first` in any stripe.
bool meets(uintptr_t start, size_t bytes, uintptr_t first, const Shards& shards) {
  if (start + bytes <= first) return false;
  // Of the stripes in which it begins before the range ends, the last reaches furthest.
  const size_t stride = shards.stripe_stride;
  const size_t last =
      stride == 0 ? 0 : std::min((start + bytes - 1 - first) / stride, shards.stripes - 1);
  return first + last * stride + shards.len > start;
}

Status check_apart(const Shards& shards, size_t shard_stride) {
  bool overlap = shards.stripes > 1 && shards.stripe_stride < shards.len;
  for (size_t i = 1; i < shards.count; ++i) {
    overlap = overlap || meets(address(shards.at[i]), shards.len, address(shards.at[0]), shards);
  }
  if (!overlap) return SHEAF_OK;
  return fail(
      SHEAF_ERR_INVALID_ARG,
      "with shard_stride %zu and stripe_stride %zu, shards of len %zu overlap; they must be "
      "apart",
      shard_stride, shards.stripe_stride, shards.len);
}

}  // namespace

Status take_list(const void* const* list, size_t count, Shards* shards) {
  SHEAF_TRY(require_array(list, shards->array));
  for (size_t i = 0; i < count; ++i) shards->at[shards->count + i] = list[i];
  shards->count += count;
  return SHEAF_OK;
}

Status take_stripes(const sheaf_stripes_t* stripes, size_t count, bool apart, Shards* shards) {
  SHEAF_TRY(require(stripes, "stripes"));
  shards->len = stripes->len;
  shards->stripes = stripes->count;
  shards->stripe_stride = stripes->count > 1 ? stripes->stripe_stride : 0;
  if (shards->len == 0 || shards->stripes == 0) return SHEAF_OK;

  SHEAF_TRY(require(stripes->base, "stripes->base"));
  using Wide = __uint128_t;
  const Wide across = Wide{stripes->shard_stride} * (count - 1) + shards->len;
  const Wide along = Wide{shards->stripe_stride} * (shards->stripes - 1);
  if (across > PTRDIFF_MAX || along > PTRDIFF_MAX - across ||
      address(stripes->base) + across + along > UINTPTR_MAX ||
      Wide{shards->len} * shards->stripes > PTRDIFF_MAX / count) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "len %zu, shard_stride %zu, count %zu and stripe_stride %zu overflow an address",
                stripes->len, stripes->shard_stride, stripes->count, stripes->stripe_stride);
  }
  for (shards->count = 0; shards->count < count; ++shards->count) {
    shards->at[shards->count] =
        static_cast<uint8_t*>(stripes->base) + shards->count * stripes->shard_stride;
  }
  return apart ? check_apart(*shards, stripes->shard_stride) : SHEAF_OK;
}

Status refuse_shard(const Shards& shards, size_t i) {
  const Name name(shards, i);
  if (shards.at[i] == nullptr) {
    return fail(SHEAF_ERR_INVALID_ARG, "%s is NULL, and len is not 0", name.text);
  }
  return fail(SHEAF_ERR_INVALID_ARG, "len is %zu, which overflows an address from %s (%p)",
              shards.len, name.text, shards.at[i]);
}

Status refuse_overlap(const Shards& shards, size_t output, size_t other) {
  return fail(SHEAF_ERR_INVALID_ARG,
              "%s (%p) is written, and overlaps %s (%p), each of %zu bytes; they must be apart",
              Name(shards, output).text, shards.at[output], Name(shards, other).text,
              shards.at[other], shards.len);
}

Status check_verdicts(const Shards& shards, const sheaf_verdict_t* verdicts) {
  SHEAF_TRY(require(verdicts, "verdict"));
  const uintptr_t start = address(verdicts);
  if (start % alignof(sheaf_verdict_t) != 0 ||
      shards.stripes > (UINTPTR_MAX - start) / sizeof *verdicts) {
    return fail(SHEAF_ERR_INVALID_ARG, "verdict is %#zx; it must be aligned, with room for %zu",
                start, shards.stripes);
  }
  for (size_t i = 0; i < shards.count; ++i) {
    if (!meets(start, shards.stripes * sizeof *verdicts, address(shards.at[i]), shards)) continue;
    return fail(SHEAF_ERR_INVALID_ARG, "verdict (%#zx) overlaps shard %zu", start, i);
  }
  return SHEAF_OK;
}

}  // namespace sheaf::api
