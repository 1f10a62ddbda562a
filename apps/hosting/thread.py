"""An issue and its discussion, read as a request, answers, Forge's proposals and their approvals."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from ...core.hashing import sha256
from .host import Comment, Host, Labelling, User
from .markers import Marker, read_marker
from .request import RULES_BLOCK, IssueRequest
from .target import Target

_CHOICE = re.compile(r"(?i)`?(new|(?:edit|into)(?: +[^\s`]+?)?)`?\.?")
_SAID = Marker("")


def rules_block(rules: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", rules))])
    return f"{fence}rules\n{rules}{fence}\n"


def seal(text: str) -> str:
    """The hash of a comment's text. A host may strip its ends."""
    return sha256(text.strip())


@dataclass(frozen=True)
class Post:
    """A comment by someone whose word counts. The marker's kind is empty unless Forge wrote it."""

    comment: Comment
    text: str
    marker: Marker = _SAID

    @property
    def kind(self) -> str:
        return self.marker.kind

    @property
    def unquoted(self) -> str:
        return re.sub(r"(?m)^>.*\n?", "", self.text).strip() or self.text

    @property
    def choice(self) -> str:
        found = _CHOICE.fullmatch(self.unquoted)
        kind, *folder = found[1].split() if found else [""]
        return " ".join([kind.lower(), *folder])


@dataclass(frozen=True)
class Proposal:
    """Rules or a change that Forge posted for approval, still as it posted them."""

    subject: str
    """The hash of what the label approves."""
    source: str
    """The hash of the request from which it was drafted."""
    target: Target
    rules: str | None
    """Those of a new project or module."""
    post: Post


class IssueThread:
    def __init__(self, host: Host, number: int, label: str) -> None:
        self._host = host
        self._number = number
        self._label = label
        self._can_write = cache(host.can_write)
        self.issue = host.issue(number)
        self._posts = [post for comment in host.comments(number) if (post := self._post(comment))]

    def _post(self, comment: Comment) -> Post | None:
        text = comment.body.replace("\r\n", "\n")
        if marked := read_marker(text):
            trusted = self._host.is_me(comment.author) or self._can_write(comment.author)
            return Post(comment, marked[1], marked[0]) if trusted else None
        return Post(comment, text) if comment.author == self.issue.author or self._can_write(comment.author) else None

    @property
    def request(self) -> IssueRequest:
        return self._request_in(self._posts)

    def request_behind(self, proposal: Proposal) -> IssueRequest:
        """Without what was said later. If the issue was edited since, it is as it stands now."""
        earlier = (self._request_in(self._posts[:at]) for at, post in enumerate(self._posts) if _read_proposal(post))
        return next((each for each in earlier if each.sha256 == proposal.source), self.request)

    def _request_in(self, posts: list[Post]) -> IssueRequest:
        answers = {post.comment.id for post in self._answers().values()}
        said = [post for post in posts if not post.kind and post.comment.id not in answers]
        parts = (self.issue.title, self.issue.body.replace("\r\n", "\n"), *(p.text for p in said if not p.choice))
        return IssueRequest(parts, next((post.choice for post in reversed(said) if post.choice), ""))

    def _answers(self) -> dict[tuple[str, ...], Post]:
        pairs = pairwise(post for post in self._posts if post.kind != "status")
        return {asked.marker.keys: reply for asked, reply in pairs if asked.kind == "question" and not reply.kind}

    def answer(self, key: str) -> str | None:
        """The first reply to the question, without any quotation of it."""
        reply = self._answers().get((key,))
        return reply and reply.unquoted

    def ends_with(self, marker: Marker) -> bool:
        last = next((post.marker for post in reversed(self._posts) if post.kind != "status"), _SAID)
        return (last.kind, last.keys) == (marker.kind, marker.keys)

    def replies(self, source: str) -> dict[str, Any]:
        """Those of the models for this request, as Forge last posted them."""
        states = (post.marker.state for post in reversed(self._posts))
        return next((state.replies for state in states if state.source == source), {})

    @property
    def status(self) -> Comment | None:
        own = (post.comment for post in self._posts if post.kind == "status" and self._host.is_me(post.comment.author))
        return next(own, None)

    @cached_property
    def _proposed(self) -> list[Post]:
        return [post for post in self._posts if post.kind in ("rules", "change")]

    @property
    def proposal(self) -> Proposal | None:
        """The last, unless someone has altered it."""
        return _read_proposal(self._proposed[-1]) if self._proposed else None

    @cached_property
    def _labellings(self) -> list[Labelling]:
        found = self._host.labellings(self._number, self._label) if self._label in self.issue.labels else []
        return sorted(found, key=lambda labelling: labelling.at)

    def approver(self) -> User | str:
        """Who approved the last proposal, or why nobody has."""
        last, is_change = self.proposal, bool(self._proposed) and self._proposed[-1].kind == "change"
        if not self._labellings:
            return f"The {'change waits' if is_change else 'rules wait'} for the label."
        by, at = self._labellings[-1].by, self._labellings[-1].at
        if last is None or at <= last.post.comment.updated:
            what = "change was" if is_change else "rules were"
            return f"The label does not count: the {what} posted or edited after it was added."
        return by if self._can_write(by) else f"The label does not count: {by.name} has no write access."

    def approvals(self) -> dict[str, User]:
        """By subject: the last proposal, and those that led to it. There are none while the last is not approved."""
        last, approver = self.proposal, self.approver()
        if last is None or isinstance(approver, str):
            return {}
        earlier = {
            proposal.subject: labelling.by
            for post, following in pairwise(self._proposed)
            if (proposal := _read_proposal(post)) and (proposal.source, proposal.target) == (last.source, last.target)
            for labelling in self._labellings
            if post.comment.updated < labelling.at <= following.comment.updated and self._can_write(labelling.by)
        }
        return earlier | {last.subject: approver}


def _read_proposal(post: Post) -> Proposal | None:
    match post.marker:
        case Marker("rules", (subject, source), state):
            block = RULES_BLOCK.search(post.text)
            return (
                Proposal(subject, source, state.target, block[2], post)
                if block and sha256(block[2]) == subject
                else None
            )
        case Marker("change", (subject, source, sealed), state) if seal(post.text) == sealed:
            return Proposal(subject, source, state.target, None, post)
    return None
