"""Every public function and command, beside what a user would use instead, on two threads.

It prints one table, worst ratio first. A ratio is the peer's time over kintag's, so above 1
kintag is the faster. The rows are in `paths/`.
"""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from harness import (
    THREADS,
    cpu_seconds,
    match_instruction_sets,
    print_setting,
    print_table,
    wait_until_idle,
)
from paths import Race, Row, all_rows

Clock = Callable[[], float]

MOST_ROUNDS = 5
SECONDS_PER_ROW = 1.0  # No further round starts after this long.
MOST_ROUNDS_WITH_FLOOR = 15  # Such a row must be precise enough to compare with its floor.
SECONDS_PER_ROW_WITH_FLOOR = 10.0
SECONDS_PER_TURN = 0.02  # A quicker call is repeated for this long, and the mean counts.


@dataclass(frozen=True)
class Timing:
    """The seconds of kintag and of the peer, each in its best round."""

    row: Row
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def cells(self) -> list[str]:
        row = self.row
        floor = ""
        if row.floor is not None:
            floor = f"{row.floor:g}"
            if self.ratio < row.floor:
                floor += ", missed"
        ours, theirs = three_digits(1000 * self.ours), three_digits(1000 * self.theirs)
        return [row.work, row.size, ours, row.peer, theirs, three_digits(self.ratio), floor]


def three_digits(number: float) -> str:
    if number >= 100:
        return f"{number:,.0f}"
    return f"{number:#.3g}".rstrip(".")


def time_turn(call: Callable[[], object], race: Race, clock: Clock) -> float:
    """The seconds that one call takes."""
    wait_until_idle()
    deadline = time.perf_counter() + SECONDS_PER_TURN
    seconds, calls = 0.0, 0
    while calls == 0 or time.perf_counter() < deadline:
        if race.reset is not None:
            race.reset()
        start = clock()
        call()
        seconds += clock() - start
        calls += 1
    return seconds / calls


def time_row(row: Row, clock: Clock) -> Timing:
    """kintag and the peer take turns, so that noise falls on both alike."""
    most_rounds, seconds = MOST_ROUNDS, SECONDS_PER_ROW
    if row.floor is not None:
        most_rounds, seconds = MOST_ROUNDS_WITH_FLOOR, SECONDS_PER_ROW_WITH_FLOOR
    ours, theirs = [], []
    with row.race() as race, threadpool_limits(THREADS):
        start = time.perf_counter()
        for rounds in range(1, most_rounds + 1):
            ours.append(time_turn(race.ours, race, clock))
            theirs.append(time_turn(race.theirs, race, clock) / race.peer_share)
            spent = time.perf_counter() - start
            # The first round pays for imports and cold caches, so only a long one stands alone.
            if spent > seconds and (rounds > 1 or spent > 4 * seconds):
                break
    return Timing(row, min(ours), min(theirs))


def keep_to_two_cores() -> None:
    """Child processes inherit this, so no peer or command can use more."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the rows that hold one of these texts")
    parser.add_argument("--cpu-time", action="store_true", help="compare CPU time, not the clock")
    parser.add_argument("--list", action="store_true", help="name the rows, and time nothing")
    options = parser.parse_args()

    rows = all_rows()
    if options.names:
        rows = [row for row in rows if any(map(row.matches, options.names))]
    if not rows:
        parser.error("no row has such a name; see --list")
    if options.list:
        for row in rows:
            print(f"{row.area}: {row.work}, {row.size}")
        return

    keep_to_two_cores()
    match_instruction_sets()
    clock = cpu_seconds if options.cpu_time else time.perf_counter
    timings = []
    for row in rows:
        start = time.perf_counter()
        try:
            timings.append(time_row(row, clock))
        except Exception:  # One broken row must not cost the figures of all the others.
            traceback.print_exc()
            print(f"failed: {row.work}, {row.size}", file=sys.stderr)
            continue
        spent, ratio = time.perf_counter() - start, three_digits(timings[-1].ratio)
        print(f"{spent:5.1f} s  {row.work}, {row.size}: {ratio}", file=sys.stderr)

    print_setting("pillow", "scikit-learn")
    unit = "CPU ms" if options.cpu_time else "ms"
    header = ["Work", "Input", f"kintag, {unit}", "Peer", f"Peer, {unit}", "Ratio", "Floor"]
    timings.sort(key=lambda timing: timing.ratio)
    print_table(header, [timing.cells() for timing in timings])
    if len(timings) < len(rows):
        sys.exit(f"{len(rows) - len(timings)} rows failed")


if __name__ == "__main__":
    main()
