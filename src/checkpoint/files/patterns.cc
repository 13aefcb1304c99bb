#include "patterns.h"

#include <glob.h>

namespace sheaf::checkpoint {
namespace {

std::string escape_wildcards(const std::string& plain) {
  std::string escaped;
  for (const char letter : plain)
    escaped.append(std::string_view("\\*?[").find(letter) != std::string_view::npos ? 1 : 0,
                   '\\') += letter;
  return escaped;
}

// A folder that cannot be listed may hold matches, unlike one that is not there.
std::vector<std::string> expand(const std::string& pattern) {
  const auto stops = [](const char*, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  glob_t found{};
  const int result = glob(pattern.c_str(), GLOB_NOSORT, stops, &found);  // NOLINT(concurrency-*)
  const std::unique_ptr<glob_t, decltype(&globfree)> freed(&found, globfree);
  must_for("match", pattern, result == 0 || result == GLOB_NOMATCH);
  if (found.gl_pathc > Manifest::kMaxEntries) {
    refuse(quote(pattern) + " matches more than " + std::to_string(Manifest::kMaxEntries) +
           " files, folders and links, which is the limit");
  }
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

}  // namespace

std::string put_rank_in(const std::string& pattern, int rank) {
  const std::string digits = std::to_string(rank);
  std::string name;
  for (const char* at = pattern.c_str(); *at != '\0';) {
    const bool is_plain = at[0] == '%' && at[1] == 'r';
    const bool is_padded =
        at[0] == '%' && at[1] == '0' && at[2] >= '1' && at[2] <= '9' && at[3] == 'r';
    if (is_padded) name.append(std::max<size_t>(at[2] - '0', digits.size()) - digits.size(), '0');
    name += is_plain || is_padded ? digits : std::string(1, *at);
    at += is_padded ? 4 : is_plain ? 2 : 1;
  }
  return name;
}

void Patterns::add(const std::string& pattern, const Path& folder, size_t number, int rank) {
  const std::string whole = pattern[0] == '/' ? pattern : escape_wildcards(folder / "") + pattern;
  Use& use = uses_.emplace(whole, Use{{}, rank}).first->second;
  use.numbers.push_back(number);
  if (use.rank != rank) use.rank = Selection::kAnyRank;
}

Selection Patterns::match(std::vector<char>* has_match) const {
  Selection all;
  for (const auto& [pattern, use] : uses_) {
    bool has_any = false;
    for (const std::string& match : expand(pattern)) {
      if (is_sheafs_own(AT_FDCWD, match)) continue;
      const Path path = make_absolute(match);
      Selection& selected = all.at(path);
      has_any = selected.is_matched = true;
      // As in the shell, a last slash goes through a link.
      selected.is_way |= path.filename() != Path(match).filename() && is_symlink(path);
      if (use.rank != Selection::kAnyRank) selected.rank = use.rank;
    }
    for (const size_t number : use.numbers) (*has_match)[number] |= has_any ? 1 : 0;
  }
  return all;
}

std::vector<int> divide(const Manifest& listing, std::vector<int> ranks, size_t n_ranks) {
  constexpr uint64_t kEntryBytes = 64;
  std::vector<uint64_t> loads(n_ranks);
  std::vector<std::pair<uint64_t, size_t>> largest_first;
  for (size_t i = 0; i < listing.size(); ++i) {
    const uint64_t bytes = listing[i].bytes + kEntryBytes;
    if (ranks[i] == Selection::kAnyRank && listing.kind_of(i) == Kind::kFile) {
      largest_first.emplace_back(bytes, i);
    } else {
      loads[ranks[i] = std::max(ranks[i], 0)] += bytes;
    }
  }
  std::sort(largest_first.rbegin(), largest_first.rend());
  for (const auto& [bytes, index] : largest_first) {
    ranks[index] = static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin());
    loads[ranks[index]] += bytes;
  }
  for (size_t i = 0; i < listing.size(); ++i) {
    if (listing.kind_of(i) == Kind::kHardLink) ranks[i] = ranks[listing[i].original];
  }
  return ranks;
}

std::vector<bool> share_of(const Manifest& listing, const std::vector<int>& ranks, int rank) {
  std::vector<bool> is_in_share(listing.size());
  for (size_t i = listing.size(); i-- > 0;) {
    if (is_in_share[i] || ranks[i] == rank || listing[i].is_way())
      is_in_share[i] = is_in_share[listing.parent_of(i)] = true;
  }
  return is_in_share;
}

}  // namespace sheaf::checkpoint
