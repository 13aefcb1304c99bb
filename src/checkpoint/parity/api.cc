// The C boundary of libsheaf_mpi.
#include <cstdio>
#include <deque>

#include "buffer.h"
#include "groups.h"
#include "survey.h"

using namespace sheaf::checkpoint;

struct sheaf_mpi_groups : Groups {
  using Groups::Groups;
};
struct sheaf_mpi_survey {
  std::deque<Buffer> data;
  std::deque<Buffer> parities;
  std::optional<Survey> found;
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
    return fail(SHEAF_ERR_IO, failure.what());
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
  const sheaf_mpi_params_t taken =
      params != nullptr ? read_checked(params, "params") : sheaf_mpi_params_t{};
  if (taken.survive != SHEAF_MPI_SURVIVE_NODES && taken.survive != SHEAF_MPI_SURVIVE_RANKS)
    refuse("params->survive is neither SHEAF_MPI_SURVIVE_NODES nor SHEAF_MPI_SURVIVE_RANKS");
  return taken;
}

Candidates read_candidates(const sheaf_mpi_buffer_t* next, size_t count, size_t in_place,
                           const char* role, std::deque<Buffer>* buffers) {
  if (in_place > count) refuse(std::string("more ") + role + " is in place than is offered");
  Candidates candidates{{}, in_place};
  while (buffers->size() < count)
    candidates.streams.push_back(
        &buffers->emplace_back(read_checked(next++, role), Use::kRead, role));
  return candidates;
}

void make_survey(MPI_Comm comm, const sheaf_mpi_params_t* params,
                 const sheaf_mpi_holdings_t* holdings, Scope scope, sheaf_mpi_survey_t** survey) {
  Comm job = own_copy(comm);
  auto made = std::make_unique<sheaf_mpi_survey>();
  sheaf_mpi_params_t taken{};
  Candidates data, parities;
  job.together([&] {
    require(survey, "survey");
    taken = checked(params);
    const sheaf_mpi_holdings_t held = read_checked(holdings, "holdings");
    data = read_candidates(held.data, held.n_data, held.n_data_in_place, "data", &made->data);
    parities = read_candidates(held.parities, held.n_parities, held.n_parities_in_place, "parity",
                               &made->parities);
  });
  made->found.emplace(std::move(job), std::move(data), std::move(parities), taken, scope);
  *survey = made.release();
}

// A rank's own two buffers. Its condition tells which are written.
struct OwnBuffers {
  OwnBuffers(const Comm& job, const sheaf_mpi_buffer_t* given_data,
             const sheaf_mpi_buffer_t* given_parity, unsigned condition) {
    const auto use = [&](unsigned lost, unsigned moved) {
      if ((condition & moved) != 0) return Use::kWriteAndReadBack;
      return (condition & lost) != 0 ? Use::kWrite : Use::kRead;
    };
    job.together([&] {
      data.emplace(read_checked(given_data, "data"), use(SHEAF_MPI_DATA_LOST, SHEAF_MPI_DATA_MOVED),
                   "data");
      parity.emplace(read_checked(given_parity, "parity"),
                     use(SHEAF_MPI_PARITY_LOST, SHEAF_MPI_PARITY_MOVED), "parity");
      if (data->overlaps(*parity)) refuse("data and parity overlap");
    });
  }

  std::optional<Buffer> data;
  std::optional<Buffer> parity;
};

void check_for_rebuild(const sheaf_mpi_survey& survey, const OwnBuffers& own) {
  const Header& header = *survey.found->header();
  const Located& located = survey.found->located();
  own.data->require_size(header.self().data_bytes);
  if (!header.fits_in(own.parity->bytes())) own.parity->require_size(header.total_bytes());
  const auto require_apart = [&](const Location& location, const std::deque<Buffer>& offered) {
    for (const auto [rank, index] : location.deliveries) {
      if ((!located.data.in_place && own.data->overlaps(offered[index])) ||
          (!located.parity.in_place && own.parity->overlaps(offered[index])))
        refuse("a buffer to write overlaps one that rank " + std::to_string(rank) + " needs");
    }
  };
  require_apart(located.data, survey.data);
  require_apart(located.parity, survey.parities);
}

sheaf_mpi_findings_t describe(const Survey& survey) {
  sheaf_mpi_findings_t findings{};
  findings.size = sizeof findings;
  findings.conditions = survey.conditions().data();
  findings.which_data = survey.located().data.in_place.value_or(0);
  findings.which_parity = survey.located().parity.in_place.value_or(0);
  findings.data_owners = survey.located().data.owners.data();
  findings.parity_owners = survey.located().parity.owners.data();
  findings.most_on_one_node = survey.max_on_one_node();
  findings.nodes_survived = survey.nodes_survived();
  if (!survey.header()) return findings;
  const Header& header = *survey.header();
  findings.data_bytes = header.self().data_bytes;
  findings.parity_bytes = header.total_bytes();
  findings.attributes = header.self().attributes;
  findings.run = header.run;
  findings.format_version = header.version;
  findings.parity = header.parity;
  return findings;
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
    const Placement& chosen = groups->placement();
    *placement = {sizeof *placement,
                  static_cast<unsigned>(chosen.parity.size()),
                  static_cast<unsigned>(groups->members().size()),
                  groups->members().data(),
                  static_cast<unsigned>(chosen.max_on_one_node),
                  groups->parity(),
                  chosen.nodes_survived,
                  chosen.storage};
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
    *parity_bytes = groups->plan(data_bytes).total_bytes();
  });
}

sheaf_status_t sheaf_mpi_protect(sheaf_mpi_groups_t* groups, const sheaf_mpi_buffer_t* data,
                                 uint32_t attributes, const sheaf_mpi_buffer_t* parity) {
  return guarded([&] {
    require(groups, "groups");
    const Comm& job = groups->job();
    OwnBuffers own(job, data, parity, SHEAF_MPI_PARITY_LOST);
    Header header = groups->plan(own.data->bytes(), attributes);
    job.together([&] { own.parity->require_size(header.total_bytes()); });
    header = groups->encode(header, *own.data, *own.parity);
    job.together([&] { own.parity->commit(header); });
  });
}

sheaf_status_t sheaf_mpi_examine(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                 const sheaf_mpi_buffer_t* data, const sheaf_mpi_buffer_t* parities,
                                 size_t n_parities, sheaf_mpi_survey_t** survey) {
  const size_t n_data = data != nullptr ? 1 : 0;
  const sheaf_mpi_holdings_t own{sizeof own, data,       n_data,    n_data,
                                 parities,   n_parities, n_parities};
  return guarded([&] { make_survey(comm, params, &own, Scope::kOwnRank, survey); });
}

sheaf_status_t sheaf_mpi_search(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                const sheaf_mpi_holdings_t* holdings, sheaf_mpi_survey_t** survey) {
  return guarded([&] { make_survey(comm, params, holdings, Scope::kWholeJob, survey); });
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
    *findings = describe(*survey->found);
    survey->found->judge();
  });
}

sheaf_status_t sheaf_mpi_rebuild(sheaf_mpi_survey_t* survey, const sheaf_mpi_buffer_t* data,
                                 const sheaf_mpi_buffer_t* parity) {
  return guarded([&] {
    require(survey, "survey");
    const Survey& found = *survey->found;
    if (!found.is_recoverable()) found.judge();
    OwnBuffers own(found.job(), data, parity, found.own_condition());
    found.job().together([&] { check_for_rebuild(*survey, own); });
    found.fetch(*own.data, *own.parity);
    found.rebuild(*own.data, *own.parity);
    found.job().together([&] {
      if (!found.located().parity.in_place) own.parity->commit(*found.header());
    });
  });
}

sheaf_status_t sheaf_mpi_parity_run(const sheaf_mpi_buffer_t* parity, uint64_t* run) {
  return guarded([&] {
    require(run, "run");
    Buffer buffer(read_checked(parity, "parity"), Use::kRead, "parity");
    const Parsed parsed = buffer.read_header();
    if (!buffer.damage().empty()) throw Failure(SHEAF_ERR_IO, buffer.damage());
    *run = parsed.header ? parsed.header->run : 0;
  });
}

const char* sheaf_mpi_last_error(void) { return message; }
