"""English words that fix a piece of a rule, as regular expressions, and words that warn of more than that."""

NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())
} | {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50"}

_MORE = "(?:more|greater|higher|larger|bigger|longer|older|heavier|hotter|warmer|faster|taller|further|farther|later)"
_LESS = "(?:less|fewer|lower|smaller|shorter|younger|lighter|colder|cooler|slower|cheaper|earlier)"

BEFORE_A_BOUND = {
    ">=": rf">=|at least|(?:{_MORE} than) or equal to|at or (?:above|over)|from|starting (?:at|from)|reach(?:es|ing)?",
    "<=": rf"<=|at most|(?:{_LESS} than) or equal to|at or (?:below|under)|up to(?: and including)?|within",
    ">": rf">|{_MORE} than|over|above|exceed(?:s|ing)?|beyond|in excess of",
    "<": rf"<|{_LESS} than|under|below",
    "==": r"==|exactly|equals?(?: to)?",
    "!=": r"!=",
}
AFTER_A_BOUND = {
    ">=": rf"\+(?! ?[\w(])|\+(?= [a-z]+ [a-z])|(?:or|and) (?:{_MORE}|over|above|up(?! to)|upwards?|beyond)(?! than)",
    "<=": rf"(?:or|and) (?:{_LESS}|under|below)(?! than)",
}
OPPOSITE = {">=": "<", "<=": ">", ">": "<=", "<": ">=", "==": "!=", "!=": "=="}
MIRRORED = {">=": "<=", "<=": ">=", ">": "<", "<": ">", "==": "==", "!=": "!="}

SIGNS = {"non-?negative": ">=", "negatives?": "<", "positives?": ">", "non-?zero": "!="}

# The words; the type of input that they are about; the test, of that input `{0}` and the value `{1}` after the words.
PROPERTIES = (
    ("even(?! if| when| for| with| though)", "number", "{0} % 2 == 0"),
    ("odd", "number", "{0} % 2 == 1"),
    ("empty", "sized", "len({0}) == 0"),
    ("missing|is None", "optional", "{0} is None"),
)
RELATIONS = (
    ("divisible by|multiples? of", "number", "{0} % {1} == 0"),
    ("(?:starts?|starting|begins?|beginning) with", "text", "{0}.startswith({1})"),
    ("(?:ends?|ending) (?:with|in)", "text", "{0}.endswith({1})"),
    ("contains?|containing", "sized", "{1} in {0}"),
)

OPERATORS = {
    r"times|multiplied by|\*": "*",
    r"per|for (?:each|every)": "per",
    r"plus|\+": "+",
    r"minus|(?<= )-(?= )": "-",
    r"divided by|/": "/",
    r"(?:%|percent|per cent) of": "%",
}
FUNCTIONS = {
    "twice|double": "2 * {0}",
    "triple": "3 * {0}",
    "half": "{0} / 2",
    "square of": "{0} * {0}",
    "absolute value of": "abs({0})",
}
VALUES = {
    "free(?: of charge)?|nothing|no (?:charge|fee|cost|discount|bonus|fine|tax|points)": "0",
    "true|whether": "True",
    "false": "False",
    "none": "None",
}

MARKERS = {
    "error": r"(?:(?:rais|throw)\w* (?:an? )?)?(?:\w*error|exception)s?|invalid|illegal|reject\w*|refuse\w*|rais\w+"
    r"|not (?:allowed|valid|permitted|accepted)",
    "must": r"must(?: not)?|has to|needs to|cannot|can't|may not",
    "default": r"otherwise|(?:every|any)(?:one|body|thing|where) else|else|by default|the rest|normally"
    r"|in (?:all|any|every) other cases?|(?:all|any|every|the) others?|others?",
    "if": r"if|when(?:ever)?|where|provided|as long as|once",
    "not": r"not|non|no|without|isn't|aren't|doesn't|don't",
    "and": r"and|but",
    "or": r"or",
    "break": r"[;,]",
    # Each of these changes the meaning of a clause in a way that the cues around it do not show.
    "warning": r"unless|except\w*|never|neither|nor|only if|only when|both|same|than|until|after|before|outside"
    r"|first|last|next|additional|extra|remaining|further|another|again|more|less|fewer|each|every|off|percent|%"
    r"|cap(?:s|ped)?|max(?:imum)?|min(?:imum)?|limit\w*|round\w*|nearest|exclusive|excluding|strictly|average"
    r"|add(?:s|ed)?|subtract\w*|sav(?:e|es|ing)|increas\w+|decreas\w+|reduc\w+|deduct\w*|on top|surcharge|discount\w*"
    r"|they|them|those|these|such|that case|hundred|thousand|million|dozen|ignor\w+|case-\w+|digits?|distinct|unique",
}

LEADS_TO_A_VALUE = (
    r"is|are|be|it's|costs?|pays?|returns?|returning|gets?|gives?|charges?|charged|means|earns?|yields?|scores?|ships?"
    r"|receives?|becomes?|counts? as|rated|owes?|says?|tells?|checks?|then|else|otherwise|default|takes?|has|have"
)
FILLER = r"an?|the|always|just|only|simply|flat|still|also|full|its|their|of|number|fixed|for|[$\u20ac\xa3]"

EMPHASIS = r"\b(?:always|regardless|no matter|whatever|even (?:if|when|for|with)|in (?:any|every) case|at all times)\b"
LENGTH = r"\b(?:char(?:acter)?s?|letters|length|long(?:er)?|short(?:er)?|empty|list)\b"
NOTE_ON_UNITS = r"^(?:\w+ ){1,5}(?:is|are) (?:all )?(?:given |measured |expressed )?in (?:whole )?\w+\W*$"
STATE = (
    r"\b(?:databases?|stor(?:es|ed|ing)|persist\w*|remember\w*|keeps? track|apps?|application|api|web ?site|servers?"
    r"|endpoints?|log ?in|sign ?up|random\w*|files?|e-?mails? (?:to|the)|current time)\b"
)

# Two units of one family in an intent call for a conversion.
UNITS = (
    ("cents?|pence", r"dollars?|euros?|[$\u20ac\xa3]"),
    ("g|grams?", "kg|kilos?|kilograms?", "lbs?", "tonnes?|tons?"),
    ("mm", "cm", "met(?:er|re)s?", "km|kilomet(?:er|re)s?", "miles?"),
    ("seconds?", "minutes?", "hours?", "days?", "weeks?", "months?", "years?"),
    ("bytes?", "kb", "mb", "gb"),
    ("celsius", "fahrenheit"),
)

IMPLIED_NUMBERS = (
    *((rf"{word}\b", value) for word, value in NUMBER_WORDS.items()),
    ("free|nothing|no |none|empty|negative|positive", "0"),
    ("once|single|first", "1"),
    ("twice|doubl|half|halv|second|squar|cent", "2"),
    ("half|halv", "0.5"),
    ("tripl|third|cub", "3"),
    ("quarter", "4"),
    ("quarter", "0.25"),
    ("hundred|per ?cent", "100"),
    ("thousand", "1000"),
)
