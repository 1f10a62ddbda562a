"""A rewrite in the old text's layout."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from forge.compiler.coder.preserve_layout import graft

STATEMENTS = ["x = 1", "x += a  # why", "return x", "if a:\n        raise ValueError", "for b in a:\n        x = b"]


@st.composite
def functions(draw):
    doc = draw(st.sampled_from([[], ['"""Old."""'], ['"""Two\n    lines."""']]))
    body = draw(st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=4))
    return "\n    ".join([f"def f({draw(st.sampled_from(['a', 'a, b=1']))}):", *doc, *body])


def parts(text):
    (function,) = ast.parse(text).body
    doc = ast.get_docstring(function)
    return doc, ast.dump(function.args), list(map(ast.dump, function.body[doc is not None :]))


@given(functions(), functions(), st.booleans())
def test_the_code_is_the_new_and_the_docstring_is_the_one_asked_for(old, new, with_docstring):
    (old_doc, *_), (new_doc, *code) = parts(old), parts(new)
    wanted = (new_doc or old_doc) if with_docstring else (old_doc or new_doc)
    assert parts(graft(old, new, with_docstring=with_docstring)) == (wanted, *code)
