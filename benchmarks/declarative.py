"""The benchmarks of LESS and IED. Name some of the parts, or none to run them all."""

import sys

import declarative_heads
import declarative_solvers
import declarative_speed

PARTS = {
    "solvers": declarative_solvers.main,
    "speed": declarative_speed.main,
    "heads": declarative_heads.main,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(PARTS)
    if not set(names) <= PARTS.keys():
        raise SystemExit(f"The parts are {', '.join(PARTS)}.")
    for name in names:
        PARTS[name]()
