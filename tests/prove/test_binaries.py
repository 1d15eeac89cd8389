import shutil
import subprocess
import zipfile

from tests.support.real import need
from tfwizard.prove.binaries import needs_of


def test_a_wheels_libraries_tell_their_search_path_and_symbol_versions(tmp_path):
    compiler = need(shutil.which("gcc"), "gcc")
    (tmp_path / "a.cc").write_text('#include <cstdio>\nint* f() { std::puts("x"); return new int; }\n')
    command = [compiler, "-shared", "-fPIC", "a.cc", "-lstdc++", "-Wl,-rpath,/opt/lib:$ORIGIN", "-o", "liba.so.2"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(tmp_path / "liba.so.2", "a/liba.so.2")
        wheel.writestr("a/notes.so.txt", "text")
    needs = needs_of(tmp_path / "a.whl")
    assert needs == needs_of(tmp_path)
    assert needs.search_path == {"/opt/lib", "$ORIGIN"}
    assert needs.versions["libstdcxx"] == "3.4"
    assert needs.versions["glibc"].startswith("2.")
