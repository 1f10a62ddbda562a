"""What a service's rules may say."""

import pytest

from forge.rules.load import load
from forge.rules.model import Fresh, Reference
from forge.rules.state import context, uses
from support.rules import EXAMPLES, marked, meaning, problems

HEAD = """MODULE forum
ENTITY users: User(name: str, password: Password, age: int | None)
ENTITY posts: Post(id: int AUTO, author: str REFERENCES users, views: int)
CALLER users
LET total() = sum(post.views for post in posts.values())
OPERATION f(name: str, n: int, secret: Password, tags: list[str]) -> str
"""
DO = 'R1: ALWAYS result == "" DO '

MISTAKES = [
    ("ENTITY Tag(name: str)", "(", "Expected `:`"),
    ("ENTITY tags: Tag(weight: float)", "weight", "cannot be a key"),
    ("ENTITY t: T(a: int | None)", "a", "cannot be a key"),
    ("ENTITY t: T(user: str, post: int) KEY user, psot", "psot", "`post`"),
    ("ENTITY t: T(a: int, b: int AUTO)", "AUTO", "for a key"),
    ("ENTITY t: T(a: int, b: list[int] UNIQUE)", "UNIQUE", "cannot be UNIQUE"),
    ("ENTITY t: T(a: int, b: int REFERENCES users)", "users", "Make it str"),
    ("ENTITY t: T(a: int, b: str REFERENCES User)", "User", "`users`"),
    ("ENTITY t: T(a: int, b: int REFERENCES t) KEY a, b", "t", "several fields"),
    ("ENTITY t: T(a: int, b: str CASCADE)", "CASCADE", "REFERENCES users CASCADE"),
    ("ENTITY t: T(a: int, b: list[Password])", "list[Password]", "of its own"),
    ("RECORD R(a: int UNIQUE)", "UNIQUE", "ENTITY"),
    ("ENTITY t: T(a: int, from: str)", "from", "keyword in Python"),
    ("ENTITY class: T(a: int)", "class", "keyword in Python"),
    ("ENTITY t: T(a: int, A: int)", "A", "only in case"),
    ("ENTITY Users: T(a: int)", "Users", "only in case"),
    ("ENTITY t: T(a: int, xmin: int)", "xmin", "PostgreSQL"),
    ("ENTITY alembic_version: T(a: int)", "alembic_version", "database's own"),
    (f"ENTITY t: T({'é' * 32}: int)", "é" * 32, "63 bytes"),
    ("ENTITY now: T(a: int)", "now", "time of the call"),
    ("OPERATION g(caller: str) -> int", "caller", "signed in"),
    ("OPERATION g(posts: int) -> int", "posts", "a table"),
    ("OPERATION g(Password: str) -> int", "Password", "a type"),
    ("OPERATION app() -> int", "app", "web application"),
    ("ERROR Fine 200", "200", "400 to 599"),
    ("ERROR Odd 4040", "4040", "three digits"),
    ("CALLER posts", "CALLER", "one CALLER"),
    ("INVARIANT len(users) < 9", "INVARIANT", "I1: INVARIANT"),
    ("I1: INVARIANT len(users)", "len(users)", "true or false"),
    ("I1: INVARIANT 1 < 2", "1 < 2", "no table"),
    ("I1: INVARIANT len(users) > 0", "len(users) > 0", "new service"),
    ("I1: INVARIANT len(users) < now.year", "now", "one call"),
    ("ROUTE FETCH /a", "FETCH", "or DELETE"),
    ("ROUTE POST a", "a", "starts with `/`"),
    ("ROUTE POST /a/:name", "/a/:name", "{parameter}"),
    ("ROUTE POST /a/../b", "/a/../b", "cannot be part"),
    ("ROUTE POST /a/{nmae}", "/a/{nmae}", "`name`"),
    ("ROUTE POST /{n}/{n}", "/{n}/{n}", "twice"),
    ("ROUTE POST /a/{tags}", "tags", "fit in a path"),
    ("ROUTE GET /a", "secret", "logs"),
    ("ROUTE POST /a 404", "404", "its ERROR"),
    ("ROUTE POST /a 204", "204", "no body"),
    ("ROUTE POST /a\nROUTE POST /b", "ROUTE", "one ROUTE"),
    ("ROUTE POST /a/{n}\nOPERATION g(m: int) -> int\nROUTE POST /a/{m}", "/a/{m}", "taken by `f`"),
    ("OPERATION g() -> int\nROUTE GET /health", "/health", "every built service"),
    ("OPERATION g() -> int\nROUTE GET /g 302", "302", "Return a str"),
    ("OPERATION g(limit: int) -> list[int]\nROUTE GET /g", "limit", "paged"),
    ("OPERATION g(post: Post) -> int\nROUTE GET /g", "post", "fit in a query"),
    ("LET id = NEW users", "users", "no AUTO key"),
    ("LET id = NEW post", "post", "`posts`"),
    ("LET id = NEW posts\nR1: IF id > 3 THEN RAISES ValueError", "id", "no condition"),
    ("R1: OTHERWISE RAISES ValueError DO del users[name]", "DO", "changes nothing"),
    ("R1: OTHERWISE DO del users[name]", "DO", "which str"),
    (DO + "del user[name]", "user[name]", "`users`"),
    (DO + "del users[n]", "n", "the keys are str"),
    (DO + "del users[name].age", "users[name].age", "whole row"),
    (DO + "n = 3", "n", "neither a table's row"),
    (DO + "posts[n].views == 3", "==", "`+=`"),
    (DO + "posts[n].views = name", "name", "int is needed"),
    (DO + "posts[n].veiws += 1", "veiws", "`views`"),
    (DO + "posts[n].id = 3", "posts[n].id", "cannot change"),
    (DO + "posts[n] = Post(n, name, 0)", "n", "NEW posts"),
    (DO + "users[name].age += 1", "users[name].age", "may be None"),
    (DO + "del posts[n] DO users[name].age = total()", "users[name].age", "changed by now"),
    (DO + "del posts[x] FOR x IN n", "n", "no items"),
    (DO + "del posts[x] FOR x IN posts FOR y IN posts", "FOR", "one FOR"),
    (DO + "posts[n].author = token(name)", "token", "only ever returned"),
    (DO + "posts[n].author = secret", "secret", "plain text"),
    ('LET loud = secret.upper()\nR1: ALWAYS result == "a" + loud', "loud", "plain text"),
    ("R1: IF users[name].password == secret THEN RAISES ValueError", "secret", ".accepts(text)"),
    ("R1: ALWAYS result == str(users[name].password)", "users[name].password", "no fixed text"),
    ("R1: ALWAYS result == users[name].password._text", "_text", "starts with `_`"),
    ("OPERATION g() -> list[User]", "list[User]", "never returned"),
    ("OPERATION g(user: User) -> int", "User", "of its own"),
    ("R1: ALWAYS result == users[caller].name + caller", "caller", "may be None"),
    (
        "OPERATION g() -> int\nR1: ALWAYS result == len(users)\nOPERATION h() -> int\nR2: ALWAYS result == g()",
        "g",
        "state",
    ),
    (
        "R1: IF users[name].age is None THEN RAISES KeyError\n"
        'R2: OTHERWISE result == "" DO users[name].age = None DO posts[n].views = users[name].age',
        "users[name].age",
        "may be None",
    ),
]


@pytest.mark.parametrize(("lines", "cause", "words"), MISTAKES)
def test_a_mistake_is_pointed_at(lines, cause, words):
    text = HEAD + lines
    (problem,) = problems(text)
    assert marked(text, problem) == cause
    assert words in f"{problem.message} {problem.help}"


def test_what_the_blog_declares():
    blog = load(EXAMPLES["blog"])
    assert (blog.caller, blog.entity("users").unique, blog.entity("articles").auto) == ("users", ("email",), True)
    assert str(blog.entity("likes").type) == "dict[tuple[str, int], Like]"
    assert blog.entity("likes").references == (Reference("user", "users"), Reference("article", "articles", True))
    assert [blog.status_of(error) for error in ("NotYours", "ValueError")] == [403, 422]
    assert [blog.operation(name).route.status for name in ("register", "read", "like")] == [201, 200, 204]
    assert blog.operation("sign_in").secrets == ("password",)
    assert blog.operation("publish").fresh == (Fresh("id", "articles"),)
    assert uses(blog, blog.operation("read")) == {"articles", "likes"}
    assert [field.name for field in context(blog, blog.operation("publish"))][4:] == ["now", "caller", "id"]


@pytest.mark.parametrize("ending", [")\n  KEY a, b", ", KEY a, b)", ",\nkey a, b,\n)"])
def test_a_key_may_follow_the_fields_or_end_them(ending):
    start = HEAD + "ENTITY t: T(a: int, b: int"
    assert meaning(load(start + ending)) == meaning(load(start + ") KEY a, b"))


def test_sql_keywords_are_names_like_any_other():
    module = load("""MODULE shop
    ENTITY order: Order(select: int, group: str UNIQUE, key: int, unique: int, references: int REFERENCES order)
    ENTITY row: Row(table: int REFERENCES order)
    ENTITY one: One(index: int REFERENCES row)
    OPERATION drop(where: int) -> None
      R1: ALWAYS DO del order[where]""")
    assert [field.name for field in module.entity("order").record.fields][2:] == ["key", "unique", "references"]


def test_a_row_that_is_there_may_be_replaced_under_an_auto_key():
    rules = 'R1: IF n not in posts THEN RAISES KeyError\nR2: OTHERWISE result == "" DO posts[n] = Post(n, name, 0)'
    assert load(HEAD + rules).operation("f").rule("R2").effects[0].table == "posts"


def test_a_caller_who_equals_an_author_is_signed_in():
    rules = "R1: IF posts[n].author != caller THEN RAISES PermissionError\nR2: OTHERWISE result == caller.upper()"
    assert load(HEAD + rules).operation("f").rules
    assert "may be None" in problems(HEAD + rules.replace("!=", "=="))[0].message


def test_a_module_keeps_its_own_password_and_token():
    module = load("MODULE m\nTYPE Password = str\nOPERATION token(p: Password) -> Password\nR1: ALWAYS result == p")
    assert module.operation("token").secrets == ()


def test_a_service_may_not_hide_a_package_that_it_runs_on():
    assert problems(HEAD.replace("forum", "fastapi"))[0].line == 1
