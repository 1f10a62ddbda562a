"""A project with a build backend of its own, which needs nothing from an index."""

from textwrap import dedent, indent

_BACKEND = """\
import glob, json, os, shutil, subprocess, sys, zipfile

def build_wheel(folder, *_):
    add = {{}}
{steps}
    info = "{name}-{version}.dist-info"
    add.setdefault(info + "/METADATA", "Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n")
    add[info + "/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    add[info + "/RECORD"] = ""
    with zipfile.ZipFile(folder + "/{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path in glob.glob("{name}/*.*"):
            wheel.write(path)
        for path, text in add.items():
            wheel.writestr(path, text)
    return os.path.basename(wheel.filename)
"""


def backend(steps: str = "", *requires: str, name: str = "shop", version: str = "1") -> dict[str, str]:
    """`steps` run first, and may put more of the wheel's files into the dict `add`."""
    system = f'requires = {list(requires)}\nbuild-backend = "make"\nbackend-path = ["."]'
    return {
        "pyproject.toml": f'[build-system]\n{system}\n[project]\nname = "{name}"\ndynamic = ["version"]\n',
        "make.py": _BACKEND.format(steps=indent(dedent(steps), "    "), name=name, version=version),
    }
