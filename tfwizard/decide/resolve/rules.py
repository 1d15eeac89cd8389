"""The rules that resolve the answers, in their order."""

from collections.abc import Collection
from dataclasses import replace

from tfwizard.decide import offers
from tfwizard.decide.build import Build
from tfwizard.decide.offers import Need
from tfwizard.decide.resolve import bazel, compiler, cuda, extras, gpu, python, results, tools
from tfwizard.decide.resolve.resolver import Resolution, Resolver

#: Each rule may read what those before it resolved.
_RULES = (
    results.source,
    results.target_machine,
    results.product,
    tools.source,
    extras.declared,
    gpu.platform,
    gpu.saved_targets,
    bazel.suggest,
    cuda.suggest,
    gpu.rocm,
    compiler.suggest,
    compiler.optimisation,
    python.versions,
    python.suggest,
    results.outputs,
    extras.suggest,
)


def resolve(asked: Build, overridden: Collection[str] = (), unfit: Collection[Need] = ()) -> Resolution:
    """Give each answer that applies a value and a reason. `unfit` names the installed tools to pass over."""
    asked = offers.with_named_packages(asked)
    asked = replace(asked, packages=(*asked.packages, *offers.programs(asked, tools.tool_source(asked))))
    resolver = Resolver(asked, overridden, unfit)
    for rule in _RULES:
        rule(resolver)
    return resolver.finish()
