import pytest

from tfwizard.runs import locks, store
from tfwizard.runs.run import Request
from tfwizard.workflow.start import resume


def test_a_resume_that_fails_to_start_lets_go_of_its_locks(tmp_path):
    """The wizard stays open after the error, and would go on showing the run as running."""
    run = store.create(store.new_id())
    run.save_request(Request(str(tmp_path), created=0))
    run.inbox.rmdir()
    run.inbox.touch()
    with pytest.raises(FileExistsError):
        resume(run)
    assert not run.alive
    assert not locks.is_held(store.checkout_lock(tmp_path))
    with locks.trying(tmp_path) as is_free:
        assert is_free
