"""A product's steps after the build, fitted to the machine that it is for."""

from dataclasses import replace

from tfwizard.decide import fits
from tfwizard.decide.actions import Action, Install, Steps, Unproven, Verify, VerifyLibrary
from tfwizard.decide.build import Build
from tfwizard.decide.expected import Expected


def steps(build: Build, output: str, expected: Expected) -> Steps:
    if not build.target.is_here:
        return _for_another_machine(build, output, expected)
    planned = build.product.steps(build, output, expected)
    return {name: [_with_local_cuda(build, action) for action in actions] for name, actions in planned.items()}


def _with_local_cuda(build: Build, action: Action) -> Action:
    if not (isinstance(action, Install | VerifyLibrary) and build.platform == "cuda" and build.toolkit):
        return action
    root = {"cuda_root": build.toolkit.path} if isinstance(action, Install) else {}
    return action.model_copy(update={"library_dirs": fits.unseen_library_dirs(build), **root})


def _for_another_machine(build: Build, output: str, expected: Expected) -> Steps:
    """Nothing is installed or run here. What would have been is kept, for `tfwizard verify` to do there."""
    target = build.target
    as_if_here = replace(build, answers=build.answers.put("install.venv", "venv"))
    planned = build.product.steps(as_if_here, output, expected)
    actions = [action for actions in planned.values() for action in actions]
    unproven = Unproven(
        reason=f"It is built for {target.name}, and is not run here.",
        postponed=[action for action in actions if isinstance(action, Install | Verify | VerifyLibrary)],
        floor={"GLIBC": target.glibc, "GLIBCXX": target.libstdcxx},
    )
    planned.pop("install", None)
    return planned | {"verify": [unproven]}
