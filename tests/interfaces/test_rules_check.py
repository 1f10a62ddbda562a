"""`forge rules check` shows no secret of the file."""

import pytest

from support.command import forge, write

SECRET = "Vt62mQx81LpZr47KwYd3"  # nosemgrep
RULE = f'MODULE door\nOPERATION opens(password: str) -> bool\n  R1: IF password == "{SECRET}" THEN result == '


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_witness_that_is_a_secret_is_masked(tmp_path, flags):
    write(tmp_path, {"door.rules": f"{RULE}True\n  R2: IF len(password) > 3 THEN result == False\n"})
    done = forge("rules", "check", "door.rules", *flags, cwd=tmp_path)
    assert (done.returncode, "[secret]" in done.stdout, SECRET in done.stdout + done.stderr) == (1, True, False)


@pytest.mark.parametrize(("command", "fault"), [("check", "opened"), ("fmt", ")")])
def test_a_quoted_line_is_starred_and_its_caret_stays_under_the_fault(tmp_path, command, fault):
    write(tmp_path, {"door.rules": f"{RULE}{fault}\n"})
    lines = forge("rules", command, "door.rules", cwd=tmp_path).stdout.splitlines()
    (at,) = (at for at, line in enumerate(lines) if "*" * len(SECRET) in line)
    assert lines[at + 1].index("^") == lines[at].rindex(fault) and SECRET not in "".join(lines)
