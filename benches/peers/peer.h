// How a C++ peer answers a job: a line of JSON for each time that it measures.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <string>

[[noreturn]] inline void fail(const std::string& why) {
  std::fprintf(stderr, "%s\n", why.c_str());
  std::exit(1);
}

inline std::string dotted(int major, int minor) { return std::to_string(major) + "." + std::to_string(minor); }

// Of the answers for one peer, the quickest counts. `more` holds further fields, each after a comma.
inline void answer(const char* peer, const std::string& version, double seconds, const std::string& more = "") {
  std::printf("{\"peer\": \"%s\", \"version\": \"%s\", \"seconds\": %.9g%s}\n", peer, version.c_str(), seconds, more.c_str());
  std::fflush(stdout);  // A later crash must not lose this answer.
}
