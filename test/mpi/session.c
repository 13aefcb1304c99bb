/* A program that has an MPI session, and never calls MPI_Init. */
#include <sheaf/sheaf_mpi.h>
#include <stdio.h>

int main(void) {
#if MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)
  MPI_Session session;
  MPI_Group everyone;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
  MPI_Comm_create_from_group(everyone, "sheaf", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);

  char state[100] = "state";
  char room[1000];
  sheaf_mpi_buffer_t data = {.size = sizeof data, .bytes = sizeof state, .memory = state};
  sheaf_mpi_buffer_t parity = {.size = sizeof parity, .memory = room};
  sheaf_mpi_findings_t found = {.size = sizeof found};
  const sheaf_mpi_params_t params = {.size = sizeof params, .survive = SHEAF_MPI_SURVIVE_RANKS};
  sheaf_mpi_groups_t* groups = NULL;
  sheaf_mpi_survey_t* survey = NULL;
  const int has_failed = sheaf_mpi_groups_create(comm, &params, &groups) != SHEAF_OK ||
                         sheaf_mpi_parity_size(groups, data.bytes, &parity.bytes) != SHEAF_OK ||
                         sheaf_mpi_protect(groups, &data, 0, &parity) != SHEAF_OK ||
                         sheaf_mpi_examine(comm, NULL, &data, &parity, 1, &survey) != SHEAF_OK ||
                         sheaf_mpi_survey_describe(survey, &found) != SHEAF_OK;
  puts(has_failed ? sheaf_mpi_last_error() : "intact");
  sheaf_mpi_survey_destroy(survey);
  sheaf_mpi_groups_destroy(groups);
  MPI_Comm_free(&comm);
  MPI_Group_free(&everyone);
  MPI_Session_finalize(&session);
  return has_failed;
#else
  return puts("this MPI has no sessions") >= 0;
#endif
}
