"""Time left, from an earlier run of the same build on this machine.

A build's own pace is no guide, because its actions differ a thousandfold in cost. Nor is the count alone: Bazel takes
the heavy files first in one run and last in the next. So nothing is shown unless the count and the clock agree.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tfwizard.runs import events, store
from tfwizard.runs.run import Run

#: How far two builds may differ in their number of actions, and still be the same build.
_SAME_SIZE = 0.03
_LEAST_SECONDS = 20
_MOST_DISAGREEMENT = 2
_MARGIN = 1.25
_RECENT_REPORTS = 8


@dataclass(frozen=True)
class Profile:
    """The progress of an earlier build over time."""

    total: int
    #: The actions left and the seconds left at each report, from its end backwards.
    points: Sequence[tuple[int, float]]

    def seconds_left(self, actions_left: int) -> float | None:
        index = bisect_left(self.points, (actions_left, 0.0))
        return self.points[index][1] if index < len(self.points) else None


class GrowingTotal:
    """A detector for the time in which Bazel is still finding actions, when a percentage would mislead.

    An old Bazel finds each action just before it runs it, and so reports 719 of 728 with a tenth of the work done.
    """

    def __init__(self) -> None:
        self._reports: deque[tuple[int, int]] = deque(maxlen=_RECENT_REPORTS)

    def is_growing(self, done: int, total: int) -> bool:
        if not self._reports or self._reports[-1] != (done, total):
            self._reports.append((done, total))
        first_done, first_total = self._reports[0]
        # Any Bazel's total jumps once, when its analysis ends.
        rises = sum(later > earlier for (_, earlier), (_, later) in pairwise(self._reports))
        return rises > 1 and (total - first_total) * 2 >= done - first_done


class Estimator:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        #: For each profile, when this build was first on it, and the seconds that the earlier one then had left.
        self._joined: dict[int, tuple[float, float]] = {}

    def remaining(self, now: float, done: int, total: int) -> tuple[int, int] | None:
        """Return the least and the most seconds that the build is likely to need, or None if that is unknown."""
        for index, profile in enumerate(self._profiles):
            earlier = profile.seconds_left(total - done) if abs(profile.total - total) <= _SAME_SIZE * total else None
            if earlier is None:
                continue
            since, earlier_then = self._joined.setdefault(index, (now, earlier))
            elapsed = now - since
            elapsed_then = earlier_then - earlier
            if min(elapsed, elapsed_then) >= _LEAST_SECONDS:
                # The rest may go as it did then, or at this run's pace, or the whole may take as long as then.
                least, _, most = sorted([earlier, earlier * elapsed / elapsed_then, earlier_then - elapsed])
                if _LEAST_SECONDS <= most <= least * _MOST_DISAGREEMENT:
                    return round(least / _MARGIN), round(most * _MARGIN)
        return None


def profiles(title: str) -> list[Profile]:
    """Return the profiles of the recent finished builds of this release, the latest first."""
    return [profile for run in store.all_runs()[:20] for profile in _profiles_of(run, title)]


def _profiles_of(run: Run, title: str) -> Iterator[Profile]:
    history, _ = events.read(run.events_path)
    if not any(event["event"] == "planned" and event.get("title") == title for event in history):
        return
    reports: list[events.Event] = []
    for event in history:
        if event["event"] == "progress" and {"done", "total"} <= event.keys():
            reports.append(event)
        elif event["event"] in ("step", "retry", "started"):
            if reports and (event.get("step"), event.get("status")) == ("build", "done"):
                total = reports[-1]["total"]
                full_size = [report for report in reports if total - report["total"] <= _SAME_SIZE * total]
                points = [(total - report["done"], event["time"] - report["time"]) for report in full_size]
                yield Profile(total, sorted(points))
            reports = []
