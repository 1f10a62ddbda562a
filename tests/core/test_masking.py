import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.core.masking import PLACEHOLDER, Mask
from forge.core.secrets import redacted

# Assembled, so that this file holds no secret.
WORD, AWKWARD = "Vt62" + "mKq9Rx47zp", "k9'Qz\\" + "7#é{Lm2&x"
KEY_LINES = ["MIIEvQIBADANBgkq" + tail * 4 for tail in ("hk9G7w0BxQ3F", "Zp41cT8yLm2v")]


def knowing(value, name="password"):
    mask = Mask()
    assert mask.learn(f"def connect():\n    {name} = {value!r}\n", "shop/db.py")
    return mask


@pytest.mark.parametrize(
    "said",
    [
        f"assert '{WORD}' == 'a'",
        f"'XX{WORD}XX' {WORD.upper()} {WORD.lower()}",
        f"'{WORD[:7]}...{WORD[7:]}'",
        f"connect(db, '{WORD[:9]}",
        f"{WORD[5:]}'\nE   AssertionError",
    ],
)
def test_a_secret_is_hidden_also_when_it_is_cut_short_or_altered(said):
    mask = knowing(WORD)
    hidden = mask.hide(said)
    assert not any(WORD.lower()[at : at + 6] in hidden.lower() for at in range(len(WORD) - 5))
    assert mask.reveal(hidden) == said


def test_every_spelling_of_a_secret_has_its_placeholder():
    mask, code = knowing(AWKWARD), f"password = {AWKWARD!r}"
    texts = [code, AWKWARD, json.dumps(code), json.dumps(AWKWARD), code.encode().decode("latin-1")]
    assert len({label for text in mask.hide(texts) for label in PLACEHOLDER.findall(text) or [text]}) == 1
    assert mask.unseal(mask.seal(texts)) == texts


def test_a_secret_comes_back_in_quotes_that_can_hold_it():
    mask, code = knowing(AWKWARD), f"password = {AWKWARD!r}"
    reply = mask.hide(code).replace('"', "'")
    assert mask.reveal(reply) == code
    assert json.loads(mask.reveal_json(json.dumps({"code": reply}))) == {"code": code}


@pytest.mark.parametrize("between", ["\r\n", "\\n", '\\n"\n    "'])
def test_a_key_is_hidden_line_by_line(between):
    text = 'KEY = """' + between.join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])
    (mask := Mask()).learn(text, "keys.txt")
    assert PLACEHOLDER.fullmatch(mask.hide(KEY_LINES[1]))
    assert mask.hide(text).count("\n") == text.count("\n") and mask.reveal(mask.hide(text)) == text


def test_what_only_resembles_a_secret_stays():
    mask = knowing("Password" + "17!")
    mask.learn('pwd = "db' + '4711"\nlabel = "Enter your password"\nkind = "access_token"', "a.py")
    text = "class Password: ...\nadb47110 Enter your password access_token"
    assert mask.hide(text) == text


def test_a_placeholder_depends_on_the_place_and_not_on_the_value():
    assert knowing(WORD).hide(WORD) == knowing(WORD[::-1]).hide(WORD[::-1]) != knowing(WORD, "api_key").hide(WORD)


def test_a_placeholder_is_not_masked_again():
    mask = knowing(WORD)
    hidden = mask.hide(f'password = "{WORD}" token={WORD} postgres://me:{WORD}@db')
    assert not mask.learn(hidden, "a.env") and mask.hide(hidden) == redacted(hidden) == hidden


@given(st.lists(st.sampled_from([WORD, WORD[:9], WORD[4:], WORD.upper(), "...", "'", "\\", "[secret:", "]", "é"])))
def test_sealed_text_comes_back_whole_under_another_mask(parts):
    mask, text = knowing(WORD), "".join(parts)
    value = {text: [text + mask.hide(WORD), 1]}
    sealed = mask.seal(value)
    (other := Mask()).adopt(mask.used)
    assert WORD not in str(sealed) and other.unseal(sealed) == value
