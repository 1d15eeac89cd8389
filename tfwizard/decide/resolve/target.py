"""Which machine the result is for."""

from tfwizard.decide.resolve.resolver import Resolver


def machine(resolver: Resolver) -> None:
    target = resolver.target
    gpus = dict.fromkeys(gpu.name for gpu in (*target.nvidia_gpus, *target.amd_gpus))
    described = ", ".join(filter(None, [*gpus, target.system, f"{target.cpu} CPU"]))
    options = {} if target.is_here or target.error else {target.file: described}
    resolver.suggest("target.machine", None, "This machine. For another, run `tfwizard detect --save` there", options)
