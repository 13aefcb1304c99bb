/* A block that fails its checksum counts as lost, for its own stripe alone. One from another
 * version of the file passes that checksum, so only the parity or the whole file's checksum shows
 * it. */
#define _GNU_SOURCE

#include "join.h"

#include <sys/stat.h>

#include "coder.h"

typedef struct {
  const char* path;
  FILE* file; /* NULL if it is not to be used */
  Split split;
  unsigned index;
  int was_reported;
} Shard;

typedef struct {
  Shard* begin;
  Shard* end;
} Shards;

/* Gives NULL, or why the file is no shard. */
static const char* open_shard(const char* path, Shard* shard) {
  uint8_t header[kHeaderBytes] = {0};
  *shard = (Shard){.path = path, .file = fopen(path, "rb")};
  if (shard->file == NULL) return strerror(errno); /* NOLINT(concurrency-mt-unsafe) */
  const int is_read = fread(header, sizeof header, 1, shard->file) == 1 || !ferror(shard->file);
  const char* fault =
      is_read ? read_header(header, &shard->split, &shard->index) : "it cannot be read";
  if (fault != NULL) {
    fclose(shard->file);
    shard->file = NULL;
  }
  return fault;
}

static void skip_file(const char* path, const char* why) {
  fprintf(stderr, "%s: passing over %s: %s\n", kProgram, path, why);
}

static void report_once(Shard* shard, const char* fault) {
  if (!shard->was_reported) fprintf(stderr, "%s: %s %s\n", kProgram, shard->path, fault);
  shard->was_reported = 1;
}

static const char kIsStale[] = "has a block from another version of the file";

static unsigned count_indices(Shards all, const Split* split) {
  uint8_t is_seen[SHEAF_MAX_SHARDS] = {0};
  unsigned count = 0;
  for (const Shard* shard = all.begin; shard < all.end; ++shard) {
    if (!same_split(&shard->split, split) || is_seen[shard->index]) continue;
    is_seen[shard->index] = 1;
    ++count;
  }
  return count;
}

/* The only split that has enough shards, or failing that, the one that has the most. */
static Split choose_split(Shards all) {
  const Shard* whole = NULL;
  const Shard* fullest = all.begin;
  unsigned most = 0;
  for (const Shard* shard = all.begin; shard < all.end; ++shard) {
    const unsigned count = count_indices(all, &shard->split);
    if (count > most) most = count, fullest = shard;
    if (count < shard->split.k) continue;
    if (whole == NULL) whole = shard;
    if (!same_split(&whole->split, &shard->split)) {
      die(kFailed, "%s and %s are from different splits, and either could be joined", whole->path,
          shard->path);
    }
  }
  return (whole != NULL ? whole : fullest)->split;
}

/* The shards of one split, in `storage`. */
static Shards open_shards(char* const* paths, int n_paths, Shard* storage) {
  Shards all = {storage, storage};
  for (int i = 0; i < n_paths; ++i) {
    const char* fault = open_shard(paths[i], all.end);
    if (all.end->file != NULL) {
      ++all.end;
    } else {
      skip_file(paths[i], fault);
    }
  }
  if (all.end == storage) die(kFailed, "none of the files is a usable shard");
  const Split split = choose_split(all);
  Shards chosen = {storage, storage};
  for (const Shard* shard = all.begin; shard < all.end; ++shard) {
    if (same_split(&shard->split, &split)) {
      inherit_permissions(shard->path);
      *chosen.end++ = *shard;
    } else {
      skip_file(shard->path, "it is from another split, or another version of the file");
      fclose(shard->file);
    }
  }
  return chosen;
}

/* The blocks that have been read. */
typedef struct {
  uint64_t number;
  size_t length;
  uint8_t* blocks;
  Shard* sources[SHEAF_MAX_SHARDS];
  uint8_t present[SHEAF_MAX_SHARDS];
  unsigned n_present;
} Stripe;

/* A second copy of a shard is read only to make up for the first. */
static void read_block(Stripe* stripe, Shard* shard) {
  if (stripe->present[shard->index]) return;
  const uint64_t offset =
      kHeaderBytes + stripe->number * (shard->split.block_bytes + kChecksumBytes);
  uint8_t* block = stripe->blocks + shard->index * stripe->length;
  uint8_t stored[kChecksumBytes];
  uint8_t actual[kChecksumBytes];
  if (fseeko(shard->file, (off_t)offset, SEEK_SET) == 0 &&
      fread(block, stripe->length, 1, shard->file) == 1 &&
      fread(stored, sizeof stored, 1, shard->file) == 1) {
    block_checksum(block, stripe->length, stripe->number, shard->index, actual);
    if (memcmp(stored, actual, sizeof stored) == 0) {
      stripe->sources[shard->index] = shard;
      stripe->present[shard->index] = 1;
      ++stripe->n_present;
      return;
    }
  }
  report_once(shard, "is damaged or cut short");
}

/* A suspect is used only where the others are too few. With none, the parity may name one. */
static void read_stripe(const Coder* coder, Shards shards, Shard* suspect, Stripe* stripe) {
  const Split* split = &coder->split;
  for (Shard* shard = shards.begin; shard < shards.end; ++shard) {
    if (shard != suspect) read_block(stripe, shard);
  }
  if (suspect != NULL && stripe->n_present < split->k) read_block(stripe, suspect);
  if (stripe->n_present < split->k) {
    die(kFailed, "from byte %llu on, %u shards are sound and %u are needed",
        (unsigned long long)stripe->number * split->k * split->block_bytes, stripe->n_present,
        split->k);
  }
  if (suspect != NULL || split->m < 2 || stripe->n_present < split->k + split->m) return;
  const sheaf_verdict_t stale = locate_damage(coder, stripe->length);
  if (stale < 0) return;
  stripe->present[stale] = 0;
  report_once(stripe->sources[stale], kIsStale);
}

/* Writes the whole output, and tells whether that is the file that was split. */
static int try_to_join(const Coder* coder, Shards shards, Shard* suspect, FILE* output,
                       const char* path) {
  const Split* split = &coder->split;
  const size_t stripe_bytes = split->k * split->block_bytes;
  XXH3_64bits_reset(coder->checksum);
  must_for(path, fseeko(output, 0, SEEK_SET) == 0);
  for (uint64_t number = 0, done = 0; done < split->file_bytes; ++number, done += stripe_bytes) {
    const size_t bytes =
        split->file_bytes - done < stripe_bytes ? split->file_bytes - done : stripe_bytes;
    Stripe stripe = {
        .number = number, .length = block_length(split, bytes), .blocks = coder->space.host};
    read_stripe(coder, shards, suspect, &stripe);
    code_stripe(coder, stripe.length, stripe.present);
    XXH3_64bits_update(coder->checksum, stripe.blocks, bytes);
    must_for(path, fwrite(stripe.blocks, bytes, 1, output) == 1);
  }
  return XXH3_64bits_digest(coder->checksum) == split->file_checksum;
}

/* As `join -o FILE.*` would ask, with the output's name forgotten. */
static void refuse_to_replace_a_shard(const char* path) {
  struct stat about;
  Shard shard;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return;
  open_shard(path, &shard);
  if (shard.file != NULL) die(kFailed, "--output is %s, which is a shard", path);
}

void join_file(const char* output, char* const* paths, int n_paths, sheaf_backend_t backend) {
  refuse_to_replace_a_shard(output);
  Shard storage[kMaxFiles];
  const Shards shards = open_shards(paths, n_paths, storage);
  const Coder coder = open_coder(&shards.begin->split, backend);
  FILE* file = begin_output(output, kReplace);

  if (!try_to_join(&coder, shards, NULL, file, output)) {
    Shard* suspect = shards.begin;
    while (suspect < shards.end && !try_to_join(&coder, shards, suspect, file, output)) ++suspect;
    if (suspect == shards.end)
      die(kFailed, "the result does not have the checksum of the file that was split");
    report_once(suspect, kIsStale);
  }
  finish_outputs();
  printf("%s: %llu bytes, on %s\n", output, (unsigned long long)coder.split.file_bytes,
         coder.space.where);
  for (const Shard* shard = shards.begin; shard < shards.end; ++shard) fclose(shard->file);
  close_coder(&coder);
}
