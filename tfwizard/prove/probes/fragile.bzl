"""Picks, from a build's own graph, a few object files of each part in which builds are known to fail.

They are the very actions that the build would run, so none is done twice, and a failure of one is certain.
"""

# For each part: how many files to take, what their folder holds, and what their names hold.
_PARTS = {
    "upb": (2, ["upb/"], ["upb", "arena", "decode."]),
    "Abseil": (4, ["/absl/"], ["graphcycles", "failure_signal_handler", "extension.", "time_zone_info", "raw_hash_set"]),
    "ruy": (3, ["/ruy/"], ["block_map", "kernel_avx512", "kernel_arm64", "pack_avx512"]),
    "gRPC": (1, ["grpc/"], ["log_linux."]),
    "BoringSSL": (2, ["boringssl"], ["t_x509", "curve25519.", "bcm."]),
    "XNNPACK": (24, ["XNNPACK/"], ["avx512", "vnni", "amx", "fp16", "bf16", "i8mm", "neondot", "sme"]),
    "Eigen": (1, [""], ["eigen_contraction_kernel", "eigen_support"]),
    "NumPy": (1, ["python/lib/core/"], ["numpy."]),
    "CUDA's libraries": (16, ["/cuda/"], ["_stub.", "nvjitlink_impl"]),
    "cuDNN": (1, ["stream_executor/"], ["cuda_dnn.", "rocm_dnn."]),
    "TensorRT": (2, ["tf2tensorrt/"], ["nvinfer_stub", "convert_nodes."]),
    "CUB": (1, ["core/kernels/"], ["histogram_op_gpu"]),
    "CUTLASS": (1, ["/gpu/"], ["cutlass_gemm_kernel"]),
}

# `compiled` files count only once a link takes them, since a library declares actions that no build runs.
FragileInfo = provider(fields = ["compiled", "linked"])

def _part_of(file):
    for part, (_, folders, names) in _PARTS.items():
        if [folder for folder in folders if folder in file.dirname] and [name for name in names if name in file.basename]:
            return part
    return None

def _own_files(target):
    """Each fragile object file of this target, with the archives that it goes into."""
    objects = {}
    for action in target.actions:
        if action.mnemonic == "CppCompile":
            objects.update({file: [file] for file in action.outputs.to_list() if file.extension == "o" and _part_of(file)})
    for action in target.actions if objects else []:
        if action.mnemonic in ("CppArchive", "CppLink"):
            for file in action.inputs.to_list():
                if file in objects:
                    objects[file].extend(action.outputs.to_list())
    return [struct(file = file, part = _part_of(file), carriers = tuple(carriers)) for file, carriers in objects.items()]

def _taken(compiled, files):
    present = {file: True for file in files}
    return [entry for entry in compiled.to_list() if [file for file in entry.carriers if file in present]]

def _few(entries):
    """The first few of each part, spread over its targets: XNNPACK has one target for each instruction set."""
    by_target = {}
    for entry in entries:
        by_target.setdefault((entry.part, entry.file.dirname.partition("/bin/")[2]), {})[entry.file.path] = entry
    kept = {}
    for key in sorted(by_target):
        # The shortest path is that of the product, rather than of its twin in a tool.
        _, shortest = min([(len(path), path) for path in by_target[key]])
        kept.setdefault(key[0], []).append(by_target[key][shortest])
    return [entry for part, found in kept.items() for entry in found[:_PARTS[part][0]]]

def _dependencies(context):
    found = []
    for name in dir(context.rule.attr):
        value = getattr(context.rule.attr, name, None)
        for item in value if type(value) == "list" else [value]:
            if type(item) == "Target" and FragileInfo in item:
                found.append(item[FragileInfo])
    return found

def _fragile(target, context):
    dependencies = _dependencies(context)
    compiled = depset(_own_files(target), transitive = [info.compiled for info in dependencies])
    linked = [entry for info in dependencies for entry in info.linked]
    if context.rule.kind in ("cc_binary", "cc_shared_library", "cc_test"):
        for action in target.actions:
            if action.mnemonic == "CppLink":
                linked += _taken(compiled, action.inputs.to_list())
    linked = _few(linked)

    # A library that is itself asked for is archived, and linked into nothing.
    archived = _taken(depset(_own_files(target)), target.files.to_list())
    wanted = depset([entry.file for entry in _few(linked + archived)])
    return [FragileInfo(compiled = compiled, linked = linked), OutputGroupInfo(tfwizard_fragile = wanted)]

fragile = aspect(_fragile, attr_aspects = ["*"])
