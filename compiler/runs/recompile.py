"""A script for any Python from 3.8 on: print, for each cached file, whether loading it is the same as its source."""

from __future__ import annotations

import ast
import json
import marshal
import sys
from importlib import import_module
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

_CHECKED_BY_HASH = b"\3\0\0\0"


def is_faithful(cached: str, path: str, level: int, is_test: bool) -> bool:
    data, source = Path(cached).read_bytes(), Path(path).read_bytes()
    if data[:4] != MAGIC_NUMBER:
        return False
    if data[4:8] == _CHECKED_BY_HASH and data[8:16] != source_hash(source):
        # Python would compile the source again.
        return True
    try:
        tree = ast.parse(source, path)
        if is_test:
            import_module("_pytest.assertion.rewrite").rewrite_asserts(tree, source, path)
        # Code objects are equal whatever their file names.
        loaded = marshal.loads(data[16:])  # nosec B302: in a process of its own, and never run
        return loaded == compile(tree, path, "exec", dont_inherit=True, optimize=level)
    except (SyntaxError, ValueError, EOFError, TypeError):
        return False


if __name__ == "__main__":
    is_test, jobs = json.loads(sys.argv[1])
    json.dump([is_faithful(cached, path, level, is_test) for cached, path, level in jobs], sys.stdout)
