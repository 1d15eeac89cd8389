# For a workspace that is older than rules_python. See ../py_tool.
py_binary(
    name = "tool",
    srcs = ["tool.py"],
)

genrule(
    name = "native_py_tool",
    outs = ["tool.txt"],
    cmd = "$(location :tool) > $@",
    message = "Running a Python tool",
    tools = [":tool"],
)
