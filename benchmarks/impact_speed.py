"""`forge impact` against pyright on 100,000 lines: python benchmarks/impact_speed.py

The code is Django without `contrib`, which has few annotations, so that much is left to inference. The symbols are a
function, a class and a method with a common name, all in wide use. It exits 1 if any takes longer than pyright.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from usage import measure

DJANGO = "django==5.1.4"
SYMBOLS = ("django.utils.module_loading.import_string", "django.db.models.fields.Field", "QuerySet.get")


def main() -> int:
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        subprocess.run([tools / "uv", "pip", "install", "-q", "--no-deps", "--target", root, DJANGO], check=True)
        for folder in ("django/contrib", "django/conf/locale", "bin"):
            shutil.rmtree(root / folder)
        lines = sum(len(path.read_bytes().splitlines()) for path in root.rglob("*.py"))
        pyright, done = measure([tools / "pyright", "--outputjson", "django"], root)
        print(f"{lines:,} lines in {json.loads(done.stdout)['summary']['filesAnalyzed']} files\npyright: {pyright}")
        ratios = []
        for symbol in SYMBOLS:
            used, done = measure([tools / "forge", "impact", symbol, "--json"], root)
            found = ", ".join(
                f"{len(json.loads(done.stdout)[key]):,} {key}" for key in ("references", "uncertain", "callers")
            )
            ratios.append(used.wall / pyright.wall)
            print(f"{symbol}: {used}; {found}; {ratios[-1]:.2f} of pyright's time")
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
