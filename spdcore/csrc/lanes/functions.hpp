// Scalar functions of eigenvalues, each with its divided difference
//   slope(a, b) = (f(a) − f(b)) / (a − b),  which tends to f′(a) as b nears a.
// Near a tie the quotient cancels, so a series takes over. Each pair is judged by itself.
#pragma once

#include "lanes/elementary.hpp"

namespace spdcore {

// An eigenvalue and the function's value there.
template <class V>
struct Point {
  V at, value;
};

struct Log {
  static constexpr bool kNeedsPositive = true;

  template <class V>
  V operator()(V x) const {
    return log(x);
  }

  // log a − log b = 2 atanh(z) for z = (a − b) / (a + b).
  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    const V gap = a.at - b.at, sum = a.at + b.at;
    const Mask<V> near = abs(gap) < sum * Scalar<V>(0.172);
    const V inverse = 1 / (near ? sum : gap);
    return (near ? 2 * detail::atanh_ratio(gap * inverse) : a.value - b.value) * inverse;
  }
};

struct Exp {
  static constexpr bool kNeedsPositive = false;

  template <class V>
  V operator()(V x) const {
    return exp(x);
  }

  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    const V gap = a.at - b.at;
    return abs(gap) < Scalar<V>(0.5) ? b.value * detail::expm1_ratio(gap)
                                     : (a.value - b.value) / gap;
  }
};

struct Sqrt {
  static constexpr bool kNeedsPositive = true;

  template <class V>
  V operator()(V x) const {
    return sqrt(x);
  }

  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    return 1 / (a.value + b.value);
  }
};

struct InverseSqrt {
  static constexpr bool kNeedsPositive = true;

  template <class V>
  V operator()(V x) const {
    return 1 / sqrt(x);
  }

  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    const V both = a.value * b.value;
    return -both * (both / (a.value + b.value));
  }
};

struct Power {
  static constexpr bool kNeedsPositive = true;
  double exponent;

  template <class V>
  V operator()(V x) const {
    return each_lane(x, [&](auto value) { return std::pow(value, Scalar<V>(exponent)); });
  }

  // With r = log(a / b):  a^p − b^p = b^p (e^{pr} − 1). Far from a tie r needs no series, but the
  // difference still cancels when p is small, so r is taken directly there.
  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    const Scalar<V> p = Scalar<V>(exponent);
    const V gap = a.at - b.at, sum = a.at + b.at, z = gap / sum;
    const Mask<V> near = abs(z) < Scalar<V>(0.172);
    const V log_slope = near ? 2 * detail::atanh_ratio(z) / sum : Log{}(a.at / b.at) / gap;
    const V step = p * log_slope * gap;
    return abs(step) < Scalar<V>(0.5) ? b.value * p * log_slope * detail::expm1_ratio(step)
                                      : (a.value - b.value) / gap;
  }
};

// max(x, floor), as in ReEig. On either side of the floor the quotient is exactly 0 or 1.
struct Floor {
  static constexpr bool kNeedsPositive = false;
  double floor;

  template <class V>
  V operator()(V x) const {
    return max(x, splat<V>(floor));
  }

  template <class V>
  V slope(Point<V> a, Point<V> b) const {
    const V derivative = a.at > Scalar<V>(floor) ? splat<V>(1) : V{};
    return a.at == b.at ? derivative : (a.value - b.value) / (a.at - b.at);
  }
};

}  // namespace spdcore
