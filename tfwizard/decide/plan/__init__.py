"""Answers to steps, as data. A project has one recipe, and its product adds the steps after the build."""

from tfwizard.decide.build import Build
from tfwizard.decide.plan import serving, tensorflow
from tfwizard.decide.plan.common import PlannedBuild


def draft(build: Build) -> PlannedBuild:
    recipe = serving.draft if build.tree.project == "serving" else tensorflow.draft
    return recipe(build)
