"""The text of the rules, from the user's file or from an interview.

A finished stage is replayed by its name and inputs, so rules that were shown or approved outlast a change of interview.
"""

from ...results import UnusedSentences
from ...runs.session import Session


def draft(session: Session) -> str:
    intent, source = session.job.intent, session.job.source
    if session.job.rules is not None:
        return session.job.rules
    if source is not None:
        from ...interview import interview_page, read_page

        return session.stage("interview", source, lambda _: interview_page(read_page(source), session))
    from ...interview import interview

    return session.stage("interview", intent, lambda _: interview(intent, session, session.earlier_answers()))


def redraft(session: Session, text: str, feedback: str) -> str:
    from ...interview import read_page, revise

    def compute(_progress: object) -> str:
        job = session.job
        said = [job.intent if job.source is None else read_page(job.source), *session.earlier_answers()]
        return revise(text, "\n".join(map(str, said)), feedback, session)

    return session.stage("redraft", [text, feedback], compute)


def list_unused(session: Session, text: str) -> None:
    """Publish the page's sentences that its rules do not use. They stay as they were first shown."""
    if (source := session.job.source) is not None:
        from ...interview import read_page, unused_sentences

        unused = session.remember("unused", text, lambda: unused_sentences(read_page(source), text))
        session.publish(UnusedSentences(unused))
