// Protects buffers in memory, for bench/checkpoints. usage: parity MIB-PER-RANK GROUP-SIZE PARITY
// It prints the bytes that a rank sends, and in a job of one group, the speed against the same
// transfers with no coding or checksums.
#include <sheaf/sheaf_mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "checkpoint/parity/layout.h"

namespace {

double bytes_sent = 0;

void must(sheaf_status_t status) {
  if (status == SHEAF_OK) return;
  std::fprintf(stderr, "parity: %s\n", sheaf_mpi_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// The library's messages, in its order, between buffers like its own. The rounds are whole.
void only_transfer(const sheaf::checkpoint::Layout& layout, int me, const char* data, char* parity,
                   char* scratch) {
  const int piece = static_cast<int>(layout.piece);
  const size_t k = layout.k();
  std::vector<MPI_Request> gathers[3], scatters[3];
  const auto wait = [](std::vector<MPI_Request>& all) {
    MPI_Waitall(static_cast<int>(all.size()), all.data(), MPI_STATUSES_IGNORE);
    all.clear();
  };
  const auto room = [&](uint64_t round, size_t shard) {
    return scratch + (round % 3 * layout.n + shard) * piece;
  };
  for (uint64_t round = 0; round < layout.rounds() + 2; ++round) {
    for (size_t shard = 0; shard < layout.n && round < layout.rounds(); ++shard) {
      const int coder = static_cast<int>(layout.stripe_of(me, shard));
      if (shard < k) {
        MPI_Irecv(room(round, shard), piece, MPI_BYTE,
                  static_cast<int>(layout.member_of(me, shard)), 0, MPI_COMM_WORLD,
                  &gathers[round % 3].emplace_back());
        MPI_Isend(data + layout.data_offset(round) + shard * piece, piece, MPI_BYTE, coder, 0,
                  MPI_COMM_WORLD, &scatters[round % 3].emplace_back());
      } else if (shard > k) {
        MPI_Irecv(parity + layout.parity_offset(round) + (shard - k) * piece, piece, MPI_BYTE,
                  coder, 1, MPI_COMM_WORLD, &scatters[round % 3].emplace_back());
      }
    }
    wait(gathers[(round + 2) % 3]);
    for (size_t shard = k + 1; shard < layout.n && round >= 1 && round <= layout.rounds();
         ++shard) {
      MPI_Isend(room(round - 1, shard), piece, MPI_BYTE,
                static_cast<int>(layout.member_of(me, shard)), 1, MPI_COMM_WORLD,
                &scatters[(round + 2) % 3].emplace_back());
    }
    wait(scatters[(round + 1) % 3]);
  }
}

template <class Work>
double seconds_of(Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

// MPI's profiling interface.
extern "C" SHEAF_API int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest,
                                   int tag, MPI_Comm comm, MPI_Request* request) {
  bytes_sent += count;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 4) return 2;
  const auto number = [&](int i) {
    return static_cast<unsigned>(std::strtoul(argv[i], nullptr, 10));
  };
  const sheaf_mpi_params_t params{
      sizeof params, number(3), number(2), nullptr, nullptr, nullptr, SHEAF_MPI_SURVIVE_RANKS};
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  sheaf_mpi_groups_t* groups = nullptr;
  must(sheaf_mpi_groups_create(MPI_COMM_WORLD, &params, &groups));
  std::vector<char> data(size_t{number(1)} << 20, static_cast<char>(rank + 1));
  uint64_t parity_bytes = 0;
  must(sheaf_mpi_parity_size(groups, data.size(), &parity_bytes));
  std::vector<char> parity(parity_bytes);
  const sheaf_mpi_buffer_t both[] = {
      {sizeof *both, data.size(), data.data(), {}, {}, {}, {}, {}},
      {sizeof *both, parity.size(), parity.data(), {}, {}, {}, {}, {}}};
  const auto protect = [&] { must(sheaf_mpi_protect(groups, both, 0, both + 1)); };
  protect();
  MPI_Allreduce(MPI_IN_PLACE, &bytes_sent, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  const auto size = static_cast<double>(data.size());
  if (rank == 0) {
    std::printf("%d ranks: the busiest sends %.4f of its data, and stores %.4f of it as parity\n",
                ranks, bytes_sent / size, static_cast<double>(parity_bytes) / size);
  }

  const size_t n = params.group_size;
  const sheaf::checkpoint::Layout layout{n, params.parity, sheaf::checkpoint::Layout::piece_for(n),
                                         data.size()};
  if (static_cast<size_t>(ranks) == n && data.size() == layout.data_offset(layout.rounds())) {
    std::vector<char> scratch(3 * n * layout.piece);
    std::vector<double> times, ratios;
    while (times.size() < 9) {
      times.push_back(seconds_of(protect));
      ratios.push_back(seconds_of([&] {
                         only_transfer(layout, rank, data.data(), parity.data(), scratch.data());
                       }) /
                       times.back());
    }
    if (rank == 0)
      std::printf("protect: %.2f GB/s of data in all, %.2fx the speed of its transfers alone\n",
                  size * ranks / median(times) / 1e9, median(ratios));
  }
  sheaf_mpi_groups_destroy(groups);
  MPI_Finalize();
}
