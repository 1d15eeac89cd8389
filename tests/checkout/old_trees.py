"""Stand-ins for the releases whose scripts change more than their own rc file."""

from tests.support.trees import write_files

SHELL = """\
#!/usr/bin/env bash
read -p "Please specify the location of python. [Default is /usr/bin/python]: " PYTHON_BIN_PATH
read -p "Do you wish to build TensorFlow with Google Cloud Platform support? [y/N] " TF_NEED_GCP
sed -i "s/False/$TF_NEED_GCP/" tensorflow/core/build_config.bzl
read -p "Do you wish to build TensorFlow with GPU support? [y/N] " TF_NEED_CUDA
: "$TF_CUDA_VERSION $CUDA_TOOLKIT_PATH $TF_CUDNN_VERSION $CUDNN_INSTALL_PATH $TF_CUDA_COMPUTE_CAPABILITIES"
cp tools/bazel.rc.template tools/bazel.rc
bazel clean --expunge
"""
PYTHON = """\
def never_called():
    return ask('TF_NEED_KAFKA')
def main():
    check_bazel_version('0.15.0')
    f.write('import %s\\n' % '.tf_configure.bazelrc')
    if is_windows():
        ask('TF_OVERRIDE_EIGEN_STRONG_INLINE')
    ask('PYTHON_BIN_PATH', 'TF_NEED_CUDA', 'TF_NEED_ROCM', 'TF_NEED_AWS', 'CC_OPT_FLAGS')
    write('build:opt --host_copt=-march=native')
main()
"""


def old_tree(root, version):
    """0.11 or 1.12."""
    files = {"tensorflow/tools/pip_package/setup.py": f"_VERSION = '{version}.0'\n", "WORKSPACE": ""}
    if version == "0.11":
        files |= {"configure": SHELL, "tools/bazel.rc.template": "build:cuda --define=using_cuda=true\n"}
        files["tensorflow/core/build_config.bzl"] = "WITH_GCP = False\n"
    else:
        files |= {"configure.py": PYTHON, "tools/bazel.rc": "build:cuda --define=a=1\nbuild:rocm --define=b=1\n"}
    return write_files(root, files)
