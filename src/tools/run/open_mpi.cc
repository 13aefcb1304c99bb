#include "open_mpi.h"

#include <algorithm>
#include <fstream>

#include "system.h"

namespace sheaf::run {
namespace {

// The environment outranks these files, so a variable of ours would undo what the user put there.
std::vector<std::string> users_files() {
  std::string files = variable("OMPI_MCA_mca_base_param_files");
  if (files.empty()) files = variable("OMPI_MCA_mca_param_files");
  std::vector<std::string> list = split(files, ",:");
  if (list.empty()) list.push_back(variable("HOME") + "/.openmpi/mca-params.conf");
  for (const char* tuning : {"mca_base_envar_file_prefix", "mca_base_param_file_prefix"}) {
    for (std::string& file : split(variable(std::string("OMPI_MCA_") + tuning), ",:")) {
      list.push_back(std::move(file));
    }
  }
  return list;
}

bool sets(const std::string& file, const std::string& option) {
  std::ifstream text(is_file(file) ? file : "");
  for (std::string line; std::getline(text, line);) {
    const std::vector<std::string> words = split(line.substr(0, line.find('#')), " \t\r=");
    if (std::find(words.begin(), words.end(), option) != words.end()) return true;
  }
  return false;
}

void offer(const std::string& option, const char* value) {
  for (const std::string& file : users_files()) {
    if (sets(file, option)) return;
  }
  set_default("OMPI_MCA_" + option, value);
}

}  // namespace

void turn_on_ucc_collectives() {
  offer("coll_ucc_enable", "1");
  offer("coll_ucc_priority", "100");  // at the default, UCC is loaded and never called
}

}  // namespace sheaf::run
