// The C boundary of libsheaf_mpi.
#include <cstdio>

#include "groups.h"
#include "survey.h"

using namespace sheaf::mpi;

struct sheaf_mpi_groups : Groups {
  using Groups::Groups;
};
struct sheaf_mpi_survey : Survey {
  using Survey::Survey;
};

namespace {

thread_local char message[8192];

template <class Body>
sheaf_status_t guarded(Body body) {
  const auto fail = [](sheaf_status_t status, const char* text) {
    std::snprintf(message, sizeof message, "%s", text);
    return status;
  };
  try {
    body();
    return SHEAF_OK;
  } catch (const Failure& failure) {
    return fail(failure.status, failure.what());
  } catch (const MpiFailure& failure) {
    return fail(SHEAF_ERR_DEVICE, failure.what());
  } catch (const std::exception&) {
    return fail(SHEAF_ERR_NO_MEMORY, "the host is out of memory");
  }
}

Comm own_copy(MPI_Comm comm) {
  int is_started = 0, is_finalized = 0, is_inter = 0;
  MPI_Initialized(&is_started);
  MPI_Finalized(&is_finalized);
  // A communicator from an MPI session needs no MPI_Init.
  const bool is_predefined =
      comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF || comm == MPI_COMM_NULL;
  if ((is_started == 0 && is_predefined) || is_finalized != 0)
    throw Failure(SHEAF_ERR_INVALID_ARG, "MPI is not running");
  if (comm != MPI_COMM_NULL) must_mpi(MPI_Comm_test_inter(comm, &is_inter));
  if (comm != MPI_COMM_NULL && is_inter == 0) return Comm(comm);
  throw Failure(SHEAF_ERR_INVALID_ARG, "comm must be an intracommunicator");
}

sheaf_mpi_params_t checked(const sheaf_mpi_params_t* params) {
  if (params == nullptr) return {};
  check_size(params, "params");
  return sheaf::read_struct(params);
}

// By the caller's size, which may be that of another release.
std::vector<Buffer> take_all(const sheaf_mpi_buffer_t* next, size_t count, const char* role) {
  std::vector<Buffer> buffers;
  while (buffers.size() < count) {
    buffers.emplace_back(next, Use::kRead, role);
    next = reinterpret_cast<const sheaf_mpi_buffer_t*>(reinterpret_cast<const char*>(next) +
                                                       next->size);
  }
  return buffers;
}

Offer take_offer(const sheaf_mpi_buffer_t* first, size_t count, size_t in_place, const char* role) {
  if (in_place > count) refuse(std::string("more ") + role + " is in place than is offered");
  return {take_all(first, count, role), in_place};
}

// `condition` tells which of the two are written.
std::pair<Buffer, Buffer> take(const Comm& job, const sheaf_mpi_buffer_t* data,
                               const sheaf_mpi_buffer_t* parity, unsigned condition) {
  std::pair<Buffer, Buffer> both;
  const auto use = [&](unsigned lost, unsigned moved) {
    if ((condition & moved) != 0) return Use::kWriteAndReadBack;
    return (condition & lost) != 0 ? Use::kWrite : Use::kRead;
  };
  job.together([&] {
    both = {Buffer(data, use(SHEAF_MPI_DATA_LOST, SHEAF_MPI_DATA_MOVED), "data"),
            Buffer(parity, use(SHEAF_MPI_PARITY_LOST, SHEAF_MPI_PARITY_MOVED), "parity")};
    if (both.first.overlaps(both.second))
      throw Failure(SHEAF_ERR_INVALID_ARG, "data and parity overlap");
  });
  return both;
}

}  // namespace

sheaf_status_t sheaf_mpi_groups_create(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                       sheaf_mpi_groups_t** groups) {
  return guarded([&] {
    Comm job = own_copy(comm);
    sheaf_mpi_params_t taken{};
    job.together([&] {
      require(groups, "groups");
      taken = checked(params);
    });
    *groups = new sheaf_mpi_groups(std::move(job), taken);
  });
}

sheaf_status_t sheaf_mpi_groups_destroy(sheaf_mpi_groups_t* groups) {
  delete groups;
  return SHEAF_OK;
}

sheaf_status_t sheaf_mpi_groups_describe(const sheaf_mpi_groups_t* groups,
                                         sheaf_mpi_placement_t* placement) {
  return guarded([&] {
    require(groups, "groups");
    check_size(placement, "placement");
    sheaf::write_struct(groups->describe(), placement);
  });
}

sheaf_status_t sheaf_mpi_groups_set_format(sheaf_mpi_groups_t* groups, unsigned version) {
  return guarded([&] {
    require(groups, "groups");
    groups->set_format(version);
  });
}

sheaf_status_t sheaf_mpi_parity_size(sheaf_mpi_groups_t* groups, uint64_t data_bytes,
                                     uint64_t* parity_bytes) {
  return guarded([&] {
    require(groups, "groups");
    groups->job().together([&] {
      require(parity_bytes, "parity_bytes");
      check_length(data_bytes, "data");
    });
    *parity_bytes = groups->parity_size(data_bytes);
  });
}

sheaf_status_t sheaf_mpi_protect(sheaf_mpi_groups_t* groups, const sheaf_mpi_buffer_t* data,
                                 uint32_t attributes, const sheaf_mpi_buffer_t* parity) {
  return guarded([&] {
    require(groups, "groups");
    const auto both = take(groups->job(), data, parity, SHEAF_MPI_PARITY_LOST);
    groups->protect(both.first, attributes, both.second);
  });
}

sheaf_status_t sheaf_mpi_examine(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                 const sheaf_mpi_buffer_t* data, const sheaf_mpi_buffer_t* parities,
                                 size_t n_parities, sheaf_mpi_survey_t** survey) {
  return guarded([&] {
    Comm job = own_copy(comm);
    sheaf_mpi_params_t taken{};
    Offer own_data, own_parities;
    job.together([&] {
      require(survey, "survey");
      taken = checked(params);
      const size_t n_data = data != nullptr ? 1 : 0;
      own_data = take_offer(data, n_data, n_data, "data");
      own_parities = take_offer(parities, n_parities, n_parities, "parity");
    });
    *survey = new sheaf_mpi_survey(std::move(job), std::move(own_data), std::move(own_parities),
                                   taken, Scope::kOwnRank);
  });
}

sheaf_status_t sheaf_mpi_search(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                const sheaf_mpi_holdings_t* holdings, sheaf_mpi_survey_t** survey) {
  return guarded([&] {
    Comm job = own_copy(comm);
    sheaf_mpi_params_t taken{};
    Offer data, parities;
    job.together([&] {
      require(survey, "survey");
      taken = checked(params);
      check_size(holdings, "holdings");
      const sheaf_mpi_holdings_t held = sheaf::read_struct(holdings);
      data = take_offer(held.data, held.n_data, held.n_data_in_place, "data");
      parities = take_offer(held.parities, held.n_parities, held.n_parities_in_place, "parity");
    });
    *survey = new sheaf_mpi_survey(std::move(job), std::move(data), std::move(parities), taken,
                                   Scope::kWholeJob);
  });
}

sheaf_status_t sheaf_mpi_survey_destroy(sheaf_mpi_survey_t* survey) {
  delete survey;
  return SHEAF_OK;
}

sheaf_status_t sheaf_mpi_survey_describe(const sheaf_mpi_survey_t* survey,
                                         sheaf_mpi_findings_t* findings) {
  return guarded([&] {
    require(survey, "survey");
    check_size(findings, "findings");
    sheaf::write_struct(survey->describe(), findings);
    survey->judge();
  });
}

sheaf_status_t sheaf_mpi_rebuild(sheaf_mpi_survey_t* survey, const sheaf_mpi_buffer_t* data,
                                 const sheaf_mpi_buffer_t* parity) {
  return guarded([&] {
    require(survey, "survey");
    survey->require_recoverable();
    const auto both = take(survey->job(), data, parity, survey->own_condition());
    survey->rebuild(both.first, both.second);
  });
}

sheaf_status_t sheaf_mpi_parity_run(const sheaf_mpi_buffer_t* parity, uint64_t* run) {
  return guarded([&] {
    require(run, "run");
    const Parsed parsed = Buffer(parity, Use::kRead, "parity").read_header();
    *run = parsed.header ? parsed.header->run : 0;
  });
}

const char* sheaf_mpi_last_error(void) { return message; }
