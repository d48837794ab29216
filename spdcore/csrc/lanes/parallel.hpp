// Threads. They are OpenMP's, the pool that torch itself uses, so the two never compete for cores.
#pragma once

#include <algorithm>
#include <exception>

#include "lanes/simd.hpp"

namespace spdcore {

// Calls work(begin, end) on consecutive ranges that cover [0, count), one range per thread. If
// several throw, the exception of the earliest range is the one passed on.
template <class Work>
void in_parallel(Index count, int threads, Work work) {
  const Index ranges = std::min<Index>(threads, count);
  if (ranges <= 1) return work(Index(0), count);
  std::exception_ptr error;
  Index failed_range = ranges;
  // The team keeps its full size: shrinking it would end threads that torch then starts again.
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (Index range = 0; range < ranges; ++range) {
    try {
      work(count * range / ranges, count * (range + 1) / ranges);
    } catch (...) {
#pragma omp critical
      if (range < failed_range) failed_range = range, error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace spdcore
