"""Which mutants change only the text of an error."""

import ast

import pytest

from forge.gates.mutmut.guest.messages import error_texts, only_text_differs


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("raise E('too big')", "raise E(None)", True),
        ("raise E('too big')", "raise E()", True),
        ("raise E(f'{x + 1} is big')", "raise E(f'{x - 1} is big')", True),
        ("raise E('%d is big' % x)", "raise E('%d is big' / x)", True),
        ("raise E('{} is big'.format(x))", "raise E('{} is big'.format(None))", True),
        ("raise E(404, detail='gone')", "raise E(404, detail=None)", True),
        ("text = 'too big'; raise E(text)", "text = None; raise E(text)", True),
        ("assert x, 'needs x'", "assert x, 'XXneeds xXX'", True),
        ("assert x, 'needs x'", "assert not x, 'needs x'", False),
        ("raise E(404, detail='gone')", "raise E(405, detail='gone')", False),
        ("raise E('not_found', 'it is gone')", "raise E('NOT_FOUND', 'it is gone')", False),
        ("raise E('it is gone', 404)", "raise E(404)", False),
        ("text = 'too big'; log(text); raise E(text)", "text = None; log(text); raise E(text)", False),
        ("raise E(x)", "raise E(None)", False),
        ("return 'too big'", "return None", False),
    ],
)
def test_only_the_wording_of_an_error_is_excused(before, after, expected):
    function, mutant = (ast.parse(f"def f(x): {body}").body[0] for body in (before, after))
    assert only_text_differs(function, mutant, set(error_texts(function))) is expected
