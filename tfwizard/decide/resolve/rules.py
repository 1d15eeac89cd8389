"""The rules that resolve the answers, in their order."""

from collections.abc import Collection

from tfwizard.decide.build import Build
from tfwizard.decide.resolve import bazel, compiler, cuda, extras, gpu, python, results, tools
from tfwizard.decide.resolve.resolver import Resolution, Resolver

#: Each rule may read what those before it resolved.
_RULES = (
    *(results.source, results.target_machine, results.product, tools.source, extras.declared),
    *(python.suggest, tools.python_versions, gpu.platform, gpu.saved_targets, cuda.suggest, gpu.rocm),
    *(compiler.suggest, bazel.suggest, compiler.optimisation, results.outputs, extras.suggest),
)


def resolve(asked: Build, overridden: Collection[str] = ()) -> Resolution:
    resolver = Resolver(asked, overridden)
    for rule in _RULES:
        rule(resolver)
    return resolver.finish()
