"""A request's parts, and what Forge knows of the English in them. A word that nothing accounts for is asked about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from inflection import pluralize, singularize

from ..prose import sentences

_BUILDING = (
    r"(?:build|create|make|write|design|give|implement|generate|develop|(?:put|throw) together"
    r"|(?:set|spin|whip|knock) up)(?: me| us)? "
)
_WHO = r"(?:i|we|my|our)\b[^:;]{0,80}?|(?:the|an?)(?: \w+){1,3} "
_LEAD_IN = re.compile(
    r"(?i)(?:(?:hey|hi|hello|ok|okay|so|please)\b(?: there)?[ ,!]*)*"
    r"(?:(?:could|can|would|will) (?:you|someone|i (?:get|have)) (?:please )?(?:do )?|help (?:me|us) (?:to )?|let's )?"
    rf"(?:(?P<background>as an? [^,]{{1,40}}?,? (?=i\b|we\b))?(?P<who>{_WHO})?"
    r"\b(?:needs?|wants?|requires?|(?:would|d) (?:like|love|be (?:\w+ )?grateful for)|looking for) "
    rf"(?:(?:you )?to (?={_BUILDING}an? ))?"
    r"(?P<to>(?:somewhere |something |a (?:simple )?(?:place|way) |me and \w+ \w+ )?to )?)?"
    rf"(?(to)|(?:{_BUILDING})?)"
)
_TITLE = re.compile(
    r"(?i)(?:an? |the )?"
    r"(?P<title>(?:(?!(?:can|may|must|should|shall|is|are|has|have|for|with|where|that|to(?! do)|each|my|our|their) )"
    r"[\w'/&-]++ ??){1,6}?)"
    r"(?: for (?P<purpose>(?:an?|my|our|the)(?: [\w'-]+){1,4}?|(?:\w+ )?\w+s(?=,? where)))?"
    r"(?=$|[,.:;(]| (?:where|in which|with|that|which|for|to(?![- ]do\b)|so|whose|letting|allowing|using|of|-)(?: |$))"
)
_REMARK = re.compile(
    r"(?i)(?:hey|hi|hello)(?: there)?|(?:many )?thanks?(?: you)?(?: a lot| in advance| \w+ much)?|cheers|no frills"
    r"|nothing (?:fancy|special|more|else)|(?:just )?keep it (?:simple|small|basic)|that(?:'s| is) (?:it|all)"
)
_BREAK = re.compile(
    r"(?i)((?:[,;:()]|\.(?!\d)| - "
    r"| (?:and(?! \d)|but|where|in which|with|that|(?<!ed )(?<!ing )which|while|so|whose|plus)(?= ))+)"
)
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?|\d+(?:\.\d+)?")
PEOPLE = r"users?|people|person|everyone|everybody|anyone|anybody|someone|owners?|accounts?"
CHANGING = (
    r"edit\w*|updat\w+|chang\w+|delet\w+|remov\w+|mark\w*|clos(?:e|es)|resolv\w+|cancel\w*|sets?|grades?"
    r"|touch\w*|modif\w+|alter\w*"
)
COUNTING = (
    r"how (?:many(?: times)?|often)|number of|count(?:s|ed|ing|er)?|analytics|statistics|stats|tall(?:y|ies)|results"
)
_FUNCTION_WORDS = re.compile(
    r"an?|the|of|to|in|on|at|by|for|from|as|into|under|about|against|and|or|with|that|which|where|while|whose|so|but|plus"
    r"|is|are|be|been|being|was|were|has|have|having|had|do|does|did|can|may|should|will|able|up|out|off|down|back|it|its"
    r"|they|them|their|theirs|themselves|i|me|my|we|us|our|you|your|he|she|his|her|who|what|how|each|every|all|any|some"
    r"|per|own|one|ones|this|these|those|there|also|then|later|just|such|like|including|e|g|etc|more|many|much|several"
    r"|multiple|new|existing|current|currently|simple|small|basic|little|tiny|minimal|online|web|rest|restful|http|json"
    r"|api|app|application|service|backend|site|website|system|platform|tool|server|database|crud|please|whether|along"
    r"|private|privately|personal|registered|signed|logged|login|authentication|details?|information|data|history"
    r"|different|various|individual|given|specific|whole|together|across|through|using|via|when|they've|they're|again"
    r"|endpoints?|routes?|someone|something|somewhere|also|both|either|yet|well|really|optional(?:ly)?|plain|quick"
    r"|full|paging|paginat\w+|afterwards|anytime|whenever|around|over|everything|anything|stuff|things?|entry|entries"
    r"|shall|yours|mine|itself|myself|too|lol|obviously|basically|ideally|kindly|maybe|rough|approximate|it's|whoever"
    r"|comprising|consisting|identified|called|named|flag|field|fields|within|inside|got"
)
_STANDARD_ACTIONS = (
    "add create make build save store keep track record log post write enter submit leave put place open register sign "
    "list view see read show get fetch retrieve check look access display browse "
    "edit update change rename set mark tick manage maintain organise organize "
    "delete remove cancel let allow enable help support offer provide include contain belong give need want use "
    "tell hold jot say collect file plan capture touch"
)
BEYOND = re.compile(
    r"(?i)\b(?:sends?|sending|sent|notif\w+|remind(?:s|ed|ing)?|alerts?|sms|webhooks?|(?:by|via|an) e-?mail(?! address)"
    r"|e-?mail(?:s|ed)? (?:me|them|the|an?|to|users?|reminders?|digests?)|upload\w*|download\w*|attach(?:es|ments?)"
    r"|(?:im|ex)port(?:s|ed|ing)?|sync\w*|scrap(?:e|es|ing)|crawl\w*|translat(?:e|es|ed|ing)|summari[sz]\w+|resiz\w+"
    r"|recommend(?:s|ed)?|suggest(?:s|ed)?|predict\w*|detect\w*|convert\w*|encrypt\w*|automatic\w*|real[- ]?time|live"
    r"|pays? (?:by|with|online|for)|credit cards?|checkout|pdf|csv|charts?|graphs?|dashboards?|reports|trends?|streaks?"
    r"|owes?|splits?|random\w*|recurring|anonymous\w*|nearby|nearest|waitlist|waiting list|winner|wins"
    r"|(?:news|activity|rss|an?) feed"
    r"|admin\w*|moderat\w+|managers|(?:an?|the|their) manager|staff|agents?|librarians?|roles?|permissions?|approv\w+"
    r"|assign(?:s|ed)?|invit(?:e|es|ed)|accept or|collaborat\w+|shared|follows? (?:each )?other|followers"
    r"|public or private|private or public"
    r"|shar(?:e|es|ing)\b.*\bwith\b(?! (?:everyone|anyone|the (?:public|world|community)|an? (?:\w+ )?(?:link|code)))"
    r"|(?:anyone|everyone|others|other \w+|any \w+|all \w+) (?:can|may)"
    r" (?:edit|change|update|delete|remove|tick|mark)(?! (?:\w+ ){0,3}(?:their own|theirs)))\b"
)
"""What needs the outside world, rights over other users' things, or a calculation that has no standard form."""
RESTRICTING = re.compile(
    r"no|not|never|nobody|none|cannot|\w+n't|only|must|without|prevent\w*|refus\w+|reject\w*|den(?:y|ies)|block\w*"
    r"|forbid\w*|stop\w*|avoid\w*|ensur\w+|sure|unless|if|until|before|after|than|least|most|same|already|custom"
)


def singular(word: str) -> str:
    """The library takes "dives" and "drives" for plurals like "knives"."""
    return word[:-1] if re.search(r"(?<!kn)(?<!w)(?<!\bl)ives$", word) else singularize(word)


def plural(word: str) -> str:
    """The library makes "caves" of "cafe"."""
    return f"{word}s" if word.endswith("afe") else pluralize(word)


def stem(word: str) -> str:
    """The same for "rate", "rated" and "ratings"."""
    word = singular(word.lower().partition("'")[0])
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", re.sub(r"(?<=\w{3})(?:ation|ion|ing|ed|e)$", "", word))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def stems_of(*names: str) -> set[str]:
    return {stem(word) for name in names for word in words_of(name)}


_STANDARD_STEMS = stems_of(_STANDARD_ACTIONS)


def is_standard(word: str) -> bool:
    """Whether a word asks for nothing that a design lacks."""
    is_filler = _FUNCTION_WORDS.fullmatch(word) or re.fullmatch(f"(?:{PEOPLE})(?:'s)?", word)
    return bool(is_filler) or stem(word) in _STANDARD_STEMS


@dataclass(eq=False)
class Part:
    text: str
    joint: str = ""
    """What stands between it and the part before."""
    is_title: bool = False
    """It names the service as a whole."""
    taken: set[str] = field(default_factory=set)
    """The words that some feature of the design accounts for."""
    missed: set[str] = field(default_factory=set)
    """The words that ask for a feature which could not be given."""
    is_refused: bool = False
    """It asks for rights that no design gives."""

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(rf"(?i)\b(?:{pattern})\b", self.text)

    def matching(self, pattern: str) -> set[str]:
        return {word for found in re.finditer(rf"(?i)\b(?:{pattern})\b", self.text) for word in words_of(found[0])}

    def mentions(self, name: str) -> bool:
        """By a word of the name that says something, if it has one."""
        words = words_of(name)
        telling = [each for each in words if not _FUNCTION_WORDS.fullmatch(each)] or words
        return not stems_of(*telling).isdisjoint(stems_of(self.text))

    def take(self, pattern: str) -> None:
        self.taken |= self.matching(pattern)

    def take_restriction(self) -> None:
        self.taken |= set(filter(RESTRICTING.fullmatch, words_of(self.text)))


def read_parts(text: str) -> list[Part]:
    """Without the words that only ask for it to be built."""
    first, *others = _sentences(text)
    lead_in = _lead_in(first)
    rest = first[lead_in.end() if lead_in else 0 :]
    title = None if lead_in and lead_in["to"] else _TITLE.match(rest)
    if title and (rest != first or title.start("title") or _is_name(title["title"])):
        names = [Part(each.strip(), " for ", is_title=True) for each in title.group("title", "purpose") if each]
        return [*names, *_clauses([rest[title.end() :], *others])]
    return _clauses([rest, *others])


def _is_name(text: str) -> bool:
    """Rather than the start of a sentence."""
    *others, _ = words_of(text) or [""]
    return len(others) < 3 or (len(others) < 5 and not _STANDARD_STEMS.intersection(map(stem, others)))


def background(text: str) -> str:
    """What a request opens with to say who wants it, unless that is only "I" or "we"."""
    lead_in = _lead_in(_sentences(text)[0])
    said = f"{lead_in['background'] or ''}{lead_in['who'] or ''}".strip() if lead_in else ""
    return "" if all(map(is_standard, words_of(said))) else said


def _sentences(text: str) -> list[str]:
    found = (" ".join(each.split()) for each in sentences(text))
    return [each for each in found if not _is_remark(each)] or [""]


def _is_remark(text: str) -> bool:
    return bool(_REMARK.fullmatch(" ".join(words_of(text))))


def _lead_in(sentence: str) -> re.Match[str] | None:
    """Whatever may be a requirement is no lead-in."""
    found = _LEAD_IN.match(sentence)
    words = f"{found['background'] or ''} {found['who'] or ''}" if found else ""
    return None if BEYOND.search(words) or any(map(RESTRICTING.fullmatch, words_of(words))) else found


def _clauses(texts: Iterable[str]) -> list[Part]:
    """Whom something is shared with stays beside the word "share"."""
    parts: list[Part] = []
    for text in texts:
        pieces = [". ", *_BREAK.split(f" {text}")]
        for joint, piece in zip(pieces[::2], pieces[1::2], strict=True):
            if joint == " with" and parts and parts[-1].find("shar(?:e|es|ing)"):
                parts[-1].text += joint + piece.rstrip()
            elif words_of(piece) and not _is_remark(piece):
                parts.append(Part(piece.strip(), f"{joint.rstrip()} "))
    return parts


def joined(parts: Iterable[Part]) -> str:
    first, *others = parts
    return first.text + "".join(each.joint + each.text for each in others)


def says(parts: Iterable[Part], pattern: str) -> Part | None:
    return next((each for each in parts if each.find(pattern)), None)
