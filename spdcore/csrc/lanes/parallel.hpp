// Threads. They are OpenMP's, the pool that torch itself uses, so the two never compete for cores.
#pragma once

#include <algorithm>
#include <chrono>
#include <exception>

#include "lanes/simd.hpp"

namespace spdcore {

using Clock = std::chrono::steady_clock;

// When another program holds a core, a team waits for its descheduled member at the end of every
// parallel region, and a pass takes ten times as long as on one thread. So the time that threads
// save or lose is kept as a balance, and when it runs out the kernels work alone for a while.
// No result depends on the number of threads.
class ThreadBalance {
 public:
  bool allows(Clock::time_point now) const { return now >= resume_; }

  void book(Clock::duration saved, Clock::time_point now) {
    balance_ = std::min(balance_ + saved, kMost);
    if (balance_ >= Clock::duration::zero()) return;
    resume_ = now + std::min(kPausePerLoss * (kOpening - balance_), kLongestPause);
    balance_ = kOpening;
  }

 private:
  static constexpr Clock::duration kOpening = std::chrono::milliseconds(3);  // wakes the team
  static constexpr Clock::duration kMost = std::chrono::milliseconds(50);
  static constexpr Clock::duration kLongestPause = std::chrono::milliseconds(500);
  static constexpr int kPausePerLoss = 20;  // so trying again costs about 5%

  Clock::duration balance_ = kMost;
  Clock::time_point resume_{};
};

inline thread_local ThreadBalance thread_balance;

// Calls work(begin, end) on consecutive ranges that cover [0, count), at most one per thread. If
// several throw, the exception of the earliest range is the one passed on.
template <class Work>
void in_parallel(Index count, int threads, Work work) {
  const Index ranges = std::min<Index>(threads, count);
  const Clock::time_point start = Clock::now();
  if (ranges <= 1 || !thread_balance.allows(start)) return work(Index(0), count);
  std::exception_ptr error;
  Index failed_range = ranges;
  Clock::duration alone{};  // what one thread would have taken, judged by the first range
  // The team keeps its full size: shrinking it would end threads that torch then starts again.
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (Index range = 0; range < ranges; ++range) {
    try {
      const Index begin = count * range / ranges, end = count * (range + 1) / ranges;
      const Clock::time_point began = Clock::now();
      work(begin, end);
      if (range == 0) alone = (Clock::now() - began) * count / end;
    } catch (...) {
#pragma omp critical
      if (range < failed_range) failed_range = range, error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
  const Clock::time_point finish = Clock::now();
  thread_balance.book(alone - (finish - start), finish);
}

}  // namespace spdcore
