"""Prints a synthetic sensor log as CSV: a wrist's acceleration at 50 Hz, in three activities.

Usage: make_watch_log.py NAME...
Each name is a subject, and the seed of that subject's pace, strength and way of wearing the watch.
"""

import math
import random
import sys

RATE = 50
ROWS = 1500
# Swings a second, and their size along x, y and z in m/s^2.
ACTIVITIES = {
    "walk": (1.8, (2.0, 1.0, 1.5)),
    "run": (2.7, (4.0, 2.5, 3.0)),
    "stairs": (1.5, (1.2, 1.2, 2.6)),
}


def print_subject(name: str) -> None:
    rng = random.Random(name)
    pace, strength, tilt = rng.uniform(0.85, 1.15), rng.uniform(0.7, 1.3), rng.uniform(-0.3, 0.3)
    gravity = (9.81 * math.sin(tilt), 0.0, 9.81 * math.cos(tilt))
    for activity, (frequency, sizes) in ACTIVITIES.items():
        phase = 0.0
        for _ in range(ROWS):
            phase += math.tau * frequency * pace / RATE * rng.gauss(1, 0.2)
            readings = (
                gravity[axis] + strength * size * math.sin(phase + axis) + rng.gauss(0, 0.8)
                for axis, size in enumerate(sizes)
            )
            print(name, *(f"{reading:.2f}" for reading in readings), activity, sep=",")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("subject,accel_x,accel_y,accel_z,activity")
    for name in sys.argv[1:]:
        print_subject(name)


if __name__ == "__main__":
    main()
