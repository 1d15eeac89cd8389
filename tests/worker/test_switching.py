"""A checkout stays where its user put it."""

import pytest

import tfwizard
from tests.support.machines import workstation
from tests.support.repositories import commit_all, git
from tests.support.stand_in import refusal, resumed, succeeded
from tests.support.trees import tensorflow_tree, write_files
from tfwizard.workflow.asked import gather
from tfwizard.workflow.saving import save
from tfwizard.workflow.session import Session


@pytest.fixture
def checkout(tmp_path):
    upstream = tensorflow_tree(tmp_path / "upstream")
    git(upstream, "init", "--quiet", "--initial-branch=master")
    commit_all(upstream, "v2.21.0")
    commit_all(upstream)
    git(tmp_path, "clone", "--quiet", upstream, "mine")
    return tmp_path / "mine"


def commit_on_a_branch(checkout):
    git(checkout, "checkout", "-b", "my-op")
    return commit_all(write_files(checkout, {"my_op.cc": "int mine;\n"}))


def test_a_ref_that_the_wizard_only_noted_moves_no_checkout(checkout, tmp_path):
    save(Session.open(gather(None, checkout), workstation()), tmp_path / "a.toml")
    commit_on_a_branch(checkout)
    succeeded(tfwizard.start(tmp_path / "a.toml", until="source"))
    assert git(checkout, "branch", "--show-current") == "my-op"


@pytest.mark.parametrize(
    "then", [["status"], ["push", "origin", "my-op"], ["tag", "mine"], ["checkout", "--detach"]], ids=str
)
def test_a_chosen_ref_leaves_the_users_commits_only_when_forced(checkout, then):
    mine = commit_on_a_branch(checkout)
    git(checkout, *then)
    run = tfwizard.start(source=checkout, settings={"source.ref": "master"}, until="source")
    assert refusal(run) == (3, ["checkout-has-commits"])
    assert (run.state().failure[0].fix, git(checkout, "rev-parse", "HEAD")) == ({"source.ref": None}, mine)
    succeeded(resumed(run, force=True))
    assert git(checkout, "rev-parse", "HEAD") == git(checkout, "rev-parse", "master")


def test_a_clone_of_the_users_pushed_branch_is_not_switched_either(checkout, tmp_path):
    commit_on_a_branch(checkout)
    git(checkout, "push", "origin", "my-op")
    git(tmp_path, "clone", "--quiet", "--branch=my-op", "upstream", "runner")
    run = tfwizard.start(source=tmp_path / "runner", settings={"source.ref": "v2.21.0"}, until="source")
    assert refusal(run) == (3, ["checkout-has-commits"])


def test_a_switch_is_said_with_the_way_back(checkout):
    settings = {"source.ref": "v2.21.0", "gpu.platform": "none"}
    run = succeeded(tfwizard.start(source=checkout, settings=settings, until="check", force=True))
    (said,) = [finding for finding in run.state().findings if finding.code == "checkout-switched"]
    assert "from master to v2.21.0" in said.message
    assert "git switch master" in said.remedy
