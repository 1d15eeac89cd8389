import pytest

from tfwizard.runs import events, store
from tfwizard.runs.estimate import Estimator, GrowingTotal, profiles
from tfwizard.runs.run import Request


def heavy_last(pace=1.0, total=2000):
    """The progress of a build whose first 1,700 actions are instant and whose last 20 take half the time."""
    for second in range(0, 800, 5):
        done = 1700 + int(second * 0.7) if second < 400 else 1980 + (second - 400) // 20
        yield second * pace, done + total - 2000, total


def earlier_profiles(title="TensorFlow 2.16.1", ending="done", samples=None, end=800):
    run = store.create("earlier")
    run.save_request(Request("/src", 0))
    events.append(run.events_path, "planned", title=title, steps=["build"])
    for time, done, total in samples or heavy_last():
        events.append(run.events_path, "progress", time=time, done=done, total=total, remaining=None)
    events.append(run.events_path, "step", time=end, step="build", status=ending)
    return profiles("TensorFlow 2.16.1")


def estimates(known, samples):
    estimator = Estimator(known)
    return [(sample[0], estimator.remaining(*sample)) for sample in samples]


def test_nothing_is_guessed_without_an_earlier_run():
    assert {span for _, span in estimates([], heavy_last())} == {None}


def test_an_earlier_run_gives_a_range_that_holds_the_truth():
    known = earlier_profiles()
    for pace in (0.8, 1, 1.25):
        shown = [(800 * pace - now, span) for now, span in estimates(known, heavy_last(pace)) if span]
        assert len(shown) > 90
        assert all(span[0] - 20 * pace <= left <= span[1] + 20 * pace for left, span in shown)


#: The seconds and the actions done, of 835, in two real builds of 2.16.1's Lite with the same answers.
HEAVY_FIRST = {12: 403, 73: 414, 140: 430, 202: 440, 256: 453, 303: 477, 369: 486, 422: 504, 474: 517, 523: 537}
HEAVY_FIRST |= {582: 559, 627: 588, 664: 623, 705: 645, 753: 675, 786: 710, 811: 783, 819: 835}
HEAVY_LAST = {5: 408, 38: 430, 72: 454, 119: 470, 161: 486, 198: 537, 222: 599, 243: 695, 274: 720, 313: 737}
HEAVY_LAST |= {352: 752, 400: 765, 445: 776, 488: 788, 528: 805, 570: 817, 615: 830, 628: 835}


@pytest.mark.parametrize(("before", "now"), [(HEAVY_FIRST, HEAVY_LAST), (HEAVY_LAST, HEAVY_FIRST)])
def test_a_build_that_takes_its_actions_in_another_order_is_not_misled(before, now):
    known = earlier_profiles(samples=[(time, done, 835) for time, done in before.items()], end=max(before))
    shown = estimates(known, [(time, done, 835) for time, done in now.items()])
    assert [span for time, span in shown if span and not span[0] <= max(now) - time <= span[1]] == []


def test_another_size_or_a_cached_pace_gives_nothing():
    known = earlier_profiles()
    assert not any(span for _, span in estimates(known, heavy_last(total=30_000)))
    assert not any(span for _, span in estimates(known, heavy_last(pace=0.1)))


def test_another_release_is_no_guide():
    assert earlier_profiles(title="TensorFlow 2.9.3") == []


def test_an_unfinished_build_is_no_guide():
    assert earlier_profiles(ending="running") == []


def growing_at_each(reports):
    total = GrowingTotal()
    return [total.is_growing(*report) for report in reports]


def test_the_total_of_an_old_bazel_is_no_measure_of_the_whole():
    # From the wheel of 2.0.4 under Bazel 0.26.1, which had over 5,000 actions to run.
    done = [614, 616, 617, 619, 623, 627, 640, 644, 649, 664, 676, 684, 692, 700, 725, 755, 785, 823, 834, 871]
    totals = [726, 728, 729, 731, 735, 740, 760, 764, 771, 792, 807, 817, 828, 841, 870, 904, 938, 977, 988, 1030]
    assert all(growing_at_each(zip(done, totals, strict=True))[2:])


def test_a_total_that_jumps_once_or_gains_a_few_is_believed():
    assert not any(growing_at_each([(0, 17), *((done, 1218) for done in range(157, 1200, 40))]))
    assert not any(growing_at_each((done, 20_000 + done // 100) for done in range(100, 20_000, 100)))
