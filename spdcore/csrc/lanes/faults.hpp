// Which lanes of a group hold a bad matrix. A bad lane is marked and carries on with harmless
// numbers or NaN, so it can neither stall the group nor touch another lane.
#pragma once

#include "lanes/simd.hpp"

namespace spdcore {

enum class Fault { kNotFinite = 1, kNotPositiveDefinite, kNotConverged };

// Thrown for the first bad matrix of a batch. An index of -1 stands for one of the kernel's own.
struct MatrixError {
  Fault fault;
  Index index;
};

template <class V>
class Faults {
 public:
  // The first fault of a lane is the cause, so it is the one that is kept.
  void mark_unless(Mask<V> good, Fault fault) {
    const V code = good ? V{} : splat<V>(int(fault));
    codes_ = codes_ == V{} ? code : codes_;
  }

  // `first` is the batch index of lane 0.
  void raise(Index first = -1) const {
    if (!any(codes_ != V{})) return;
    for (int k = 0; k < kWidth<V>; ++k)
      if (lane(codes_, k) != 0) throw MatrixError{Fault(int(lane(codes_, k))), first + k};
  }

 private:
  V codes_{};
};

}  // namespace spdcore
