"""Which changes can alter what a call of `shop.fee` does."""

import pytest

from forge.gates.crosshair.footprint import Footprints
from forge.project.discovery import discover
from support.command import write

OTHER = "def other():\n    return OLD\n"
FEE = "def fee():\n    return {}\n"

# Each is a project in which OLD becomes NEW. `fee` is in fees.py.
AFFECTS = {
    "its body": {"fees.py": FEE.format("OLD")},
    "a constant": {"fees.py": "RATE = OLD\n" + FEE.format("RATE")},
    "a helper": {"fees.py": OTHER + FEE.format("other()")},
    "a helper in a contract": {"fees.py": OTHER + 'def fee():\n    """post: other()"""\n'},
    "a helper run on import": {"fees.py": f"{OTHER}other()\n{FEE.format(1)}"},
    "a renamed import": {"fees.py": "from .a import other as aid\n" + FEE.format("aid()"), "a.py": OTHER},
    "an import in the body": {"fees.py": "def fee():\n    import shop.a\n    shop.a.other()\n", "a.py": OTHER},
    "a submodule": {"fees.py": "from . import a\n" + FEE.format("a.other()"), "a.py": OTHER},
    "a star import": {"fees.py": "from .a import *\n" + FEE.format("other()"), "a.py": OTHER},
    "a parent package": {"fees.py": "import shop.a.b\n" + FEE.format(1), "a/__init__.py": "OLD\n", "a/b.py": ""},
    "a method": {"fees.py": "class C:\n    def __eq__(self, x):\n        return OLD\n" + FEE.format("C() == 1")},
    "a decorated function": {"fees.py": f"@register\n{OTHER}{FEE.format(1)}"},
    "a default": {"fees.py": "def other(x=OLD): ...\n" + FEE.format(1)},
    "a computed name": {"fees.py": OTHER + FEE.format("globals()['oth' + 'er']()")},
    "a computed import": {"fees.py": "import importlib\n" + FEE.format(1), "a.py": OTHER},
    "a data file": {"fees.py": FEE.format("open('rates').read()"), "rates": "OLD"},
    "what a library may load": {"fees.py": "import django\n" + FEE.format(1), "models.py": OTHER},
    "syntax that Forge cannot read": {"fees.py": FEE.format(1) + "def other(:\n    OLD\n"},
    "a fault in compiling": {"fees.py": FEE.format(1) + "def other():\n    nonlocal OLD\n"},
}
CANNOT = {
    "a comment": {"fees.py": FEE.format("1  # OLD")},
    "another function": {"fees.py": "import math\n" + OTHER + FEE.format("math.pi")},
    "one that is only exported": {"fees.py": f"__all__ = ['fee', 'other']\n{OTHER}{FEE.format(1)}"},
    "one that opens files": {"fees.py": "def other():\n    import os\n    open(OLD)\n" + FEE.format(1)},
    "a module that is not imported": {"fees.py": FEE.format(1), "a.py": "import os\nOLD\n", "README": "OLD"},
}


def footprint(folder, files, word):
    texts = {f"src/shop/{path}": text.replace("OLD", word) for path, text in files.items()}
    texts |= {"src/shop/__init__.py": "from .fees import fee\n", "pyproject.toml": '[project]\nname = "shop"\n'}
    return Footprints(discover(write(folder / word, texts), folder / f"{word}-copy")).of("shop", ["fee"])


@pytest.mark.parametrize("case", AFFECTS | CANNOT)
def test_a_footprint_changes_with_all_that_a_call_can_reach(tmp_path, case):
    files = (AFFECTS | CANNOT)[case]
    assert (footprint(tmp_path, files, "OLD") != footprint(tmp_path, files, "NEW")) == (case in AFFECTS)
