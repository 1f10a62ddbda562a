"""No change to a file's text is hidden from its approver."""

import pytest

from forge.compiler.stages.diff import diff_lines


@pytest.mark.parametrize(
    ("before", "after", "body"),
    [
        ("a = 1\n", "a = 2\n", "-a = 1\n+a = 2"),
        ("a = 1", "a = 1\n", "-a = 1\n\\ No newline at end of file\n+a = 1"),
        ("# a\fb = 1\n", "# a\nb = 1\n", "-# a\fb = 1\n+# a\n+b = 1"),
        ("a = 1", "a = 1", ""),
    ],
)
def test_every_difference_is_shown(before, after, body):
    assert "\n".join(diff_lines(before, after, "old", "new")[3:]) == body
