"""Lets TensorFlow find its CUDA libraries. tfwizard wrote this, and tfwizard_cuda.pth; delete both to turn it off.

A wheel's own search path leaves some of NVIDIA's packages out, and LD_LIBRARY_PATH cannot be set once Python runs.
So each library is loaded by its path as TensorFlow is imported, and the loader then knows it by its name.
Types are in comments because this may run in Python 2.
"""

import os
import sys

#: Each comes after those that it needs.
LIBRARIES = (
    "cudart nvJitLink nvrtc-builtins nvrtc cublasLt cublas cusparse cusolver cufft curand cudnn nccl cupti "
    "nvshmem_host nvinfer nvinfer_plugin"
).split()
#: dlopen's RTLD_NOLOAD.
ONLY_IF_LOADED = 4


class Watcher(object):
    """Finds no module. It only learns when TensorFlow starts to import its own parts, so other programs pay nothing."""

    def __init__(self, folders, roots, record, digest):  # type: (list[str], list[str], str, str) -> None
        self.folders = folders
        self.roots = roots
        self.record = record
        self.digest = digest
        self.waiting = True

    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> None
        if self.waiting and name.startswith(("tensorflow.", "tensorflow_core.")):
            self.waiting = False
            if has_digest(self.record, self.digest):
                load_libraries(self.folders)
                point_to_compiler(self.roots)

    find_module = find_spec


def watch(folders, roots, record, digest):  # type: (list[str], list[str], str, str) -> None
    """Load these folders' libraries for the one wheel whose RECORD has this SHA-256. Paths start at site-packages."""
    if not any(isinstance(finder, Watcher) for finder in sys.meta_path):
        site = os.path.dirname(os.path.abspath(__file__))
        folders = [os.path.join(site, folder) for folder in folders]
        roots = [os.path.join(site, root) for root in roots]
        sys.meta_path.insert(0, Watcher(folders, roots, os.path.join(site, record), digest))


def has_digest(path, digest):  # type: (str, str) -> bool
    """pip does not remove this module with the wheel, and another TensorFlow must not get that wheel's CUDA."""
    import hashlib

    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest() == digest


def sonames(folder, library):  # type: (str, str) -> list[str]
    """libcudnn.so.9, and not libcudnn.so or libcudnn.so.9.3.0."""
    names = [name for name in os.listdir(folder) if name.startswith("lib%s.so." % library)]
    return sorted(name for name in names if not any(name.startswith(shorter + ".") for shorter in names))


def load(name, mode=0):  # type: (str, int) -> bool
    try:
        import ctypes

        ctypes.CDLL(name, mode)
    except (ImportError, OSError):
        # TensorFlow says what it cannot load, if it needs it.
        return False
    return True


def load_libraries(folders):  # type: (list[str]) -> None
    """One that is loaded already wins, then one on the user's LD_LIBRARY_PATH, as they would without this."""
    own = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    for library in LIBRARIES:
        for folder in filter(lambda folder: os.access(folder + "/.", os.R_OK), folders):
            for name in sonames(folder, library):
                if not (load(name, ONLY_IF_LOADED) or any(os.path.exists(os.path.join(path, name)) for path in own)):
                    load(os.path.join(folder, name))


def point_to_compiler(roots):  # type: (list[str]) -> None
    """XLA would take ptxas and libdevice from whichever CUDA is in /usr/local, or find none."""
    root = next((root for root in roots if os.path.isdir(root + "/nvvm/libdevice")), None)
    if not root:
        return
    flags = os.environ.get("XLA_FLAGS", "").strip()
    path = os.environ.get("PATH", os.defpath)
    # A value that is not a flag names a file of flags.
    if "xla_gpu_cuda_data_dir" not in flags and flags[:1] in ("", "-"):
        quoted = root.replace("\\", "\\\\").replace('"', '\\"')
        os.environ["XLA_FLAGS"] = ('%s --xla_gpu_cuda_data_dir="%s"' % (flags, quoted)).strip()
    if root + "/bin" not in path.split(":"):
        os.environ["PATH"] = "%s:%s/bin" % (path, root)
