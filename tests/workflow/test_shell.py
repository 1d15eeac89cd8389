from tfwizard.workflow.shell import exports


def test_the_activation_lines_leave_out_what_only_steered_the_build():
    for_the_build = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/w", "TF_SYSTEM_LIBS": "icu", "https_proxy": "http://p"}
    assert exports(for_the_build | {"LD_LIBRARY_PATH": "/opt/lib"}) == ["export LD_LIBRARY_PATH=/opt/lib"]
