"""An issue and its discussion, read as a request, answers, posted rules and an approval."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from ...core.hashing import sha256
from .host import Comment, Host, User

_MARK = re.compile(r"<!-- forge:1 (rules|question|status)((?: \w+)*) -->\n")
_BLOCK = re.compile(r"^(`{3,})rules[ \t]*\n(.*?)^\1`*[ \t]*$", re.MULTILINE | re.DOTALL)


def with_marker(kind: str, keys: tuple[str, ...], text: str) -> str:
    """The first line, which readers do not see, is how Forge finds its comment again."""
    return f"<!-- {' '.join(('forge:1', kind, *keys))} -->\n{text}"


def rules_block(rules: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", rules))])
    return f"{fence}rules\n{rules}{fence}\n"


@dataclass(frozen=True)
class Post:
    """A comment by someone whose word counts. `kind` is empty unless Forge wrote it."""

    comment: Comment
    text: str
    kind: str = ""
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class PostedRules:
    text: str
    source: str
    """The hash of the text from which they were drafted."""
    comment: Comment


class IssueThread:
    def __init__(self, host: Host, number: int) -> None:
        self._host = host
        self._number = number
        self._can_write = cache(host.can_write)
        self.issue = host.issue(number)
        self._posts = [post for comment in host.comments(number) if (post := self._post(comment))]

    def _post(self, comment: Comment) -> Post | None:
        text = comment.body.replace("\r\n", "\n")
        if mark := _MARK.match(text):
            trusted = self._host.is_me(comment.author) or self._can_write(comment.author)
            return Post(comment, text, mark[1], tuple(mark[2].split())) if trusted else None
        return Post(comment, text) if comment.author == self.issue.author or self._can_write(comment.author) else None

    @property
    def request(self) -> str:
        """The issue and what was said about it, less the answers to Forge's questions."""
        answers = self._replies().values()
        said = (post.text for post in self._posts if not post.kind and post not in answers)
        return "\n\n".join(filter(str.strip, (self.issue.title, self.issue.body.replace("\r\n", "\n"), *said)))

    @property
    def written_rules(self) -> str | None:
        """The last rules that a person wrote out."""
        return next((block[2] for block in reversed(list(_BLOCK.finditer(self.request)))), None)

    @property
    def source(self) -> str:
        """What rules are made from."""
        return self.written_rules or self.request

    def _replies(self) -> dict[tuple[str, ...], Post]:
        talk = [post for post in self._posts if post.kind != "status"]
        pairs = pairwise(talk)
        return {asked.keys: reply for asked, reply in pairs if asked.kind == "question" and not reply.kind}

    def answer(self, key: str) -> str | None:
        """The first reply to the question, without any quotation of it."""
        reply = self._replies().get((key,))
        return reply and (re.sub(r"(?m)^>.*\n?", "", reply.text).strip() or reply.text)

    def is_asking(self, key: str) -> bool:
        last = next((post for post in reversed(self._posts) if post.kind != "status"), None)
        return last is not None and (last.kind, last.keys) == ("question", (key,))

    @property
    def status(self) -> Comment | None:
        own = (post.comment for post in self._posts if post.kind == "status" and self._host.is_me(post.comment.author))
        return next(own, None)

    @property
    def rules(self) -> PostedRules | None:
        """The rules that Forge posted last, if they are still as it posted them."""
        post = next((post for post in reversed(self._posts) if post.kind == "rules"), None)
        block = post and _BLOCK.search(post.text)
        if not post or not block or len(post.keys) != 2 or sha256(block[2]) != post.keys[0]:
            return None
        return PostedRules(block[2], post.keys[1], post.comment)

    def approver(self, label: str) -> User | str:
        """Who approved the posted rules, or why nobody has."""
        labellings = self._host.labellings(self._number, label) if label in self.issue.labels else []
        last = max(labellings, key=lambda labelling: labelling.at, default=None)
        if last is None:
            return "The rules wait for the label."
        if self.rules is None or last.at <= self.rules.comment.updated:
            return "The label does not count: the rules were posted or edited after it was added."
        return last.by if self._can_write(last.by) else f"The label does not count: {last.by.name} has no write access."
