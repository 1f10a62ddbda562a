"""Stage 1: the text of the rules, from the user's file or from an interview."""

from ..session import Session


def draft(session: Session) -> str:
    if session.job.rules is not None:
        return session.job.rules
    from ..interview import interview

    intent = session.job.intent
    return session.stage("interview", intent, lambda _: interview(intent, session))


def redraft(session: Session, text: str, feedback: str) -> str:
    from ..interview import revise

    return session.stage("redraft", [text, feedback], lambda _: revise(text, session.job.intent, feedback, session))
