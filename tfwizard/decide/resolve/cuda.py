"""Which CUDA, cuDNN and CUDA compiler: downloaded ones where the tree downloads them, else installed ones."""

from collections.abc import Sequence
from dataclasses import replace

from tfwizard.codes import Code
from tfwizard.decide import compatibility
from tfwizard.decide.compat import choose, releases, rows
from tfwizard.decide.compat.combination import Combination
from tfwizard.decide.compat.gpu_rows import cuda_targets
from tfwizard.decide.resolve import gpu
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.keys import Key, table_key
from tfwizard.machine.facts import Library, Toolkit, at
from tfwizard.versions import agree, numbers, series, within

_MOST_DEFAULT_TARGETS = 4


def suggest(resolver: Resolver) -> None:
    if resolver.answers.gpu.platform != "cuda":
        return
    if not resolver.build.builds_image:
        (_downloaded if resolver.tree.downloads_cuda else _installed)(resolver)
    tested = releases.tested(resolver.tree.tensorflow)
    so_far = compatibility.combination(resolver.build)
    version = so_far.cuda or (tested.cuda if tested else "")
    common = [target for target in gpu.COMMON_TARGETS["cuda"] if cuda_targets(version, target)][-_MOST_DEFAULT_TARGETS:]
    gpu.targets(resolver, choose.with_targets(replace(so_far, cuda=version)).capabilities or tuple(common))
    if not within(resolver.tree.tensorflow, "0", releases.PLAIN_CAPABILITIES_UNTIL):
        resolver.suggest(
            "gpu.ptx", True, "Later GPUs can then run this build too", {True: "", False: "Only these GPUs"}
        )
    if not resolver.build.builds_image:
        _compiler(resolver)
    if resolver.tree.tensorrt:
        _tensorrt(resolver)
    if not resolver.build.builds_image:
        _run_time(resolver)


def _so_far(resolver: Resolver) -> Combination:
    """With the capabilities that were asked for, which are resolved only after CUDA."""
    return replace(compatibility.combination(resolver.build), capabilities=resolver.asked.gpu.capabilities or ())


def _downloaded(resolver: Resolver) -> None:
    machine = resolver.machine
    lists = resolver.tree.downloads
    driver = resolver.target.driver.first
    offer = choose.Offer(lists.cuda, lists.cudnn, usual_cuda=lists.default_cuda, usual_cudnn=lists.default_cudnn)
    toolkits = {
        toolkit.path: f"CUDA {toolkit.version}, in place of a download" for toolkit in machine.cuda if toolkit.nvcc
    }
    local = at(machine.cuda, resolver.suggest("cuda.path", None, "Empty: the build downloads CUDA", toolkits))
    note = f"Downloaded by the build{f'. Your driver supports up to {driver.cuda}' if driver and driver.cuda else ''}"
    if local:
        best = _listed(local.version, lists.cuda) or local.version
        reason = f"The version in {local.path}"
    else:
        best = choose.pick(_so_far(resolver), offer).cuda
        unsuited = f"{lists.default_cuda}, the default, does not suit your GPU or driver"
        reason = note if best == lists.default_cuda else unsuited
    _suggest_listed(resolver, "cuda.version", best, reason, dict.fromkeys(reversed(lists.cuda), note))

    installed = {library.path: f"cuDNN {library.version}, in place of a download" for library in machine.cudnn}
    cudnn = at(machine.cudnn, resolver.suggest("cuda.cudnn_path", None, "Empty: the build downloads cuDNN", installed))
    note = "Downloaded by the build"
    if cudnn:
        best = _listed(series(cudnn.version), lists.cudnn) or cudnn.version
        reason = f"The version in {cudnn.path}"
    else:
        best = choose.pick(_so_far(resolver), offer).cudnn
        unsuited = f"{lists.default_cudnn}, the default, does not suit your GPU or this CUDA"
        reason = note if best == lists.default_cudnn else unsuited
    _suggest_listed(resolver, "cuda.cudnn_version", best, reason, dict.fromkeys(reversed(lists.cudnn), note))
    _nccl(resolver)


def _listed(version: str, versions: Sequence[str]) -> str:
    """The entry that a shorter version such as 12.5 stands for."""
    longer = [entry for entry in versions if agree(entry, version) and len(numbers(entry)) >= len(numbers(version))]
    return version if version in versions else max(longer, key=numbers, default="")


def _suggest_listed(resolver: Resolver, key: Key, best: str, reason: str, options: dict[str, str]) -> None:
    version: str = resolver.suggest(key, best, reason, options, "detected")
    abbreviates_best = agree(version, best) and len(version) < len(best)
    listed = best if abbreviates_best else _listed(version, list(options))
    if listed and listed != version:
        resolver.amend(key, listed, f"The download that {version} stands for")
        message = f"{key} = {version} is taken as {listed}: the build downloads only versions that it lists."
        resolver.findings.append(Code.HERMETIC_VERSION_UNLISTED.info(message, key=key, fix={key: listed}))


def _installed(resolver: Resolver) -> None:
    tested = releases.tested(resolver.tree.tensorflow)
    asked = resolver.asked.cuda
    before = _so_far(resolver)

    def rank(toolkit: Toolkit) -> tuple[object, ...]:
        as_tested = [bool(tested) and agree(series(toolkit.version, parts), tested and tested.cuda) for parts in (1, 2)]
        lacks = compatibility.parts_lacking(toolkit) if resolver.tree.uses_cudnn else ()
        certain, *others = choose.cost(choose.with_targets(replace(before, cuda=toolkit.version, cuda_lacks=lacks)))
        complete = not (toolkit.missing and resolver.tree.uses_cudnn)
        return complete, -certain, as_tested[0], [-count for count in others], as_tested[1]

    compilers = [toolkit for toolkit in resolver.machine.cuda if toolkit.nvcc]
    options = {toolkit.path: f"CUDA {toolkit.version}" for toolkit in compilers}
    as_asked = [toolkit for toolkit in compilers if agree(toolkit.version, asked.version or toolkit.version)]
    best = max(as_asked, key=rank, default=None)
    note = f". This release is tested with {tested.cuda}" if tested else ""
    none = f"No CUDA {asked.version or 'toolkit'} with nvcc was found"
    resolver.suggest_found("cuda.path", best, options, otherwise=none, note=note)
    toolkit = resolver.build.toolkit
    _version_in_folder(resolver, "cuda.version", toolkit)
    if not resolver.tree.uses_cudnn:
        return

    with_cuda = choose.with_targets(_so_far(resolver))

    def rank_cudnn(library: Library) -> tuple[int, ...]:
        as_tested = [agree(series(library.version, parts), tested and tested.cudnn) for parts in (1, 2)]
        # One that was copied into a toolkit was built for that CUDA.
        home = at(resolver.machine.cuda, library.path)
        whole = bool(library.header and library.file)
        certain = choose.cost(replace(with_cuda, cudnn=library.version))[0]
        return whole, -certain, as_tested[0], bool(home) and home == toolkit, not home, as_tested[1]

    cudnns = [library for library in resolver.machine.cudnn if library.header]
    options = {library.path: f"cuDNN {library.version}" for library in cudnns}
    matching = [library for library in cudnns if agree(library.version, asked.cudnn_version or library.version)]
    found = max(matching, key=rank_cudnn, default=None)
    note = f". This release is tested with {tested.cudnn}" if tested else ""
    none = f"No cuDNN {asked.cudnn_version or 'with headers'} was found"
    resolver.suggest_found("cuda.cudnn_path", found, options, otherwise=none, note=note)
    _version_in_folder(resolver, "cuda.cudnn_version", resolver.build.cudnn)
    if not resolver.tree.script or "TF_NCCL_VERSION" in resolver.tree.script.variables:
        _nccl(resolver)


def _version_in_folder(resolver: Resolver, key: Key, found: Toolkit | Library | None) -> None:
    reason = "The version in that folder" if found else ""
    resolver.suggest(key, (found and found.version) or None, reason, source="detected")


def _nccl(resolver: Resolver) -> None:
    options = {library.path: f"NCCL {library.version}" for library in resolver.machine.nccl}
    resolver.suggest("cuda.nccl_path", None, "Empty: the build brings its own", options)


def _run_time(resolver: Resolver) -> None:
    if not resolver.tree.uses_cudnn or not resolver.target.is_here:
        return
    if unseen := compatibility.unseen_library_dirs(resolver.build):
        reason = "The loader does not know these folders"
        resolver.suggest(table_key("env", "LD_LIBRARY_PATH"), ":".join(unseen), reason, source="detected")
    toolkit = resolver.build.toolkit
    if toolkit and compatibility.libdevice_is_hidden(toolkit) and (flag := compatibility.libdevice_flag(toolkit)):
        reason = "XLA would not find this toolkit's libdevice"
        resolver.suggest(table_key("env", "XLA_FLAGS"), flag, reason, source="detected")


def _compiler(resolver: Resolver) -> None:
    tree = resolver.tree
    named = at(resolver.machine.compilers, resolver.asked.compiler.path)
    kind = named.kind if named else resolver.asked.compiler.kind
    hosts = [compatibility.as_choice(compiler) for compiler in ([named] if named else resolver.machine.compilers)]
    if kind == "downloaded" or (not kind and compatibility.downloads_compiler(resolver.build)):
        hosts = [compatibility.DOWNLOADED_CLANG]
    elif kind:
        hosts = [host for host in hosts if host.kind == kind]
    so_far = compatibility.combination(resolver.build)

    def troubles(name: str) -> list[str]:
        """What speaks against this CUDA compiler, with the host compiler that suits it best."""
        paired = [replace(choose.with_compiler(so_far, host), cuda_compiler=name) for host in hosts]
        paired = [pair for pair in paired if name == "nvcc" or pair.clang]
        if not paired:
            reason = "You chose gcc" if kind == "gcc" else "No clang was found"
            return [reason] if name == "clang" else []
        found = rows.problems(choose.best(paired))
        return [problem.message.rstrip(".") for problem in found if problem.row.change == "cuda_compiler"]

    tested = releases.tested(tree.tensorflow)
    # 2.13 is tested with clang, which its nvcc does not accept as a host compiler.
    usual = "clang" if tested and tested.compiler == kind == "clang" else choose.usual_cuda_compiler(so_far)
    best = usual if usual in tree.cuda_compilers else "nvcc"
    reason = "What this release is tested with" if tree.tensorflow else "It comes with the toolkit"
    other = next((name for name in tree.cuda_compilers if name != best), None)
    if other and (against := troubles(best)) and not troubles(other):
        best = other
        reason = against[0]
    labels = {"clang": "clang compiles the GPU code too", "nvcc": "NVIDIA's compiler, which knows new GPUs sooner"}
    resolver.choose("cuda.compiler", best, reason, {name: labels[name] for name in tree.cuda_compilers}, "default")


def _tensorrt(resolver: Resolver) -> None:
    found = [library for library in resolver.machine.tensorrt if library.header]
    reason = f"Found {found[0].version}. Needed only for TF-TRT" if found else "Needed only for TF-TRT"
    is_wanted = resolver.suggest("cuda.tensorrt", False, reason, {True: "Builds TF-TRT", False: reason})
    if is_wanted and not resolver.build.builds_image:
        options = {library.path: f"TensorRT {library.version}" for library in found}
        so_far = compatibility.combination(resolver.build)
        best = min(found, key=lambda library: choose.cost(replace(so_far, tensorrt=library.version)), default=None)
        resolver.suggest_found("cuda.tensorrt_path", best, options, otherwise="No TensorRT was found")
