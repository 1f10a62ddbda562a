"""English words that fix a piece of a rule, as regular expressions, and words that warn of more than that."""

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: str(number) for number, word in enumerate(_SMALL.split())} | {
    "fifteen": "15",
    "eighteen": "18",
    "twenty": "20",
    "thirty": "30",
    "forty": "40",
    "fifty": "50",
    "sixty": "60",
}

MORE = (
    "(?:more|greater|higher|larger|bigger|longer|older|heavier|hotter|warmer|faster|taller|further|farther|later"
    "|louder|wider|deeper|thicker|stronger|brighter|steeper|dearer|pricier|busier|fuller)"
)
LESS = (
    "(?:less|fewer|lower|smaller|shorter|younger|lighter|colder|cooler|slower|cheaper|earlier"
    "|quieter|narrower|shallower|thinner|weaker|dimmer|darker|closer|nearer|newer)"
)

BEFORE_A_BOUND = {
    ">=": rf">=|at least|{MORE} than or equal to|equal to or (?:{MORE} than|above|over)|at or (?:above|over)|from"
    r"|start(?:s|ing) (?:at|from|with)|reach(?:es|ing|ed)?|hits?|turned|once there are",
    "<=": rf"<=|at most|{LESS} than or equal to|equal to or (?:{LESS} than|below|under)|at or (?:below|under)"
    r"|(?<!go )(?<!goes )(?<!going )(?<!rises )up to(?: and including)?|within|the first",
    ">": rf"(?<![-=])>|{MORE} than|over|above|exceed(?:s|ing)?|beyond|past|after|in excess of",
    "<": rf"<|{LESS} than|under|below|beneath|short of|not yet|before",
    "==": r"==|exactly|equal to",
    "!=": r"!=",
}
AFTER_A_BOUND = {
    ">=": rf"\+(?! ?[\w(])|\+(?= [a-z]+ [a-z])|(?:or|and) (?:{MORE}|over|above|up(?! to)|upwards?|beyond)(?! than)",
    "<=": rf"(?:or|and) (?:{LESS}|under|below|down(?! to))(?! than)",
}
FOLLOWS_UP_A_BOUND = {
    ">": rf"(?:above|over|beyond|past|after|{MORE} than) (?:that|this)|thereafter|(?<=anything )(?:above|over|beyond)"
    rf"|{MORE}(?! than)",
    "<": rf"(?:below|under|{LESS} than) (?:that|this)|(?<=anything )(?:below|under)|{LESS}(?! than)",
}
"""As in "up to 3 years pay 40, older cars 70"."""
OPPOSITE = {">=": "<", "<=": ">", ">": "<=", "<": ">=", "==": "!=", "!=": "=="}
MIRRORED = {">=": "<=", "<=": ">=", ">": "<", "<": ">", "==": "==", "!=": "!="}

SIGNS = {
    "non-?negative|(?:zero|0) or (?:a )?positive|positive or (?:zero|0)": ">=",
    "non-?positive|(?:zero|0) (?:or|and) (?:a )?negative|negative or (?:zero|0)": "<=",
    "negatives?": "<",
    "positives?": ">",
    "non-?zero": "!=",
}

# The words; the type of input that they are about; the test, of that input `{0}` and the value `{1}` after the words.
PROPERTIES = (
    ("even", "number", "{0} % 2 == 0"),
    ("odd", "number", "{0} % 2 == 1"),
    ("empty", "sized", "len({0}) == 0"),
    ("missing|is None", "optional", "{0} is None"),
)
RELATIONS = (
    ("divisible by|multiples? of", "number", "{0} % {1} == 0"),
    ("(?:starts?|starting|begins?|beginning) with(?= [\"'])", "text", "{0}.startswith({1})"),
    ("(?:ends?|ending) (?:with|in)", "text", "{0}.endswith({1})"),
    ("contains?|containing", "sized", "{1} in {0}"),
)

OPERATORS = {
    r"times|multiplied by|\*|(?<=\d )x(?= \w)": "*",
    r"per|for (?:each|every)": "per",
    r"plus|\+": "+",
    r"minus|(?<= )-(?= )": "-",
    r"divided by|/": "/",
    r"(?:%|percent|per cent) of": "%",
}
FUNCTIONS = {
    "twice|doubled?": "2 * {0}",
    "tripled?": "3 * {0}",
    "half": "{0} / 2",
    "square of": "{0} * {0}",
    "absolute value of": "abs({0})",
}
PAIRINGS = {
    "sum": "{0} + {1}",
    "product": "{0} * {1}",
    "larger|greater|bigger|higher|maximum": "max({0}, {1})",
    "smaller|lesser|lower|minimum": "min({0}, {1})",
}
"""Each is followed by "of A and B"."""
LIMITS = {
    r"capped at|limited to|(?:up )?to a maximum of|with a (?:maximum|cap) of|never (?:more than|above|over|exceeds?)"
    r"|never exceeding": "min({0}, {1})",
    r"with a minimum of|never (?:less than|below|under)": "max({0}, {1})",
}
CHARGES = "charges?|fees?|costs?|discounts?|bonus|fines?|tax|points|penalty|surcharge|refund|commission|interest|tip"
VALUES = {
    rf"free(?: of charge)?|not at all|nothing|waived|(?:dropped|removed|lifted)(?! to| by)"
    rf"|no (?:\w+ )?(?:{CHARGES})|(?:never"
    r"|not|don't|doesn't) (?:pays?|charged)"
    r"(?: anything| at all|(?=\W*$|[,;]))": "0",
    "true|whether": "True",
    "false": "False",
    "none": "None",
}

IRREGULAR = {"people": "(?:people|persons?)", "children": "child(?:ren)?"}
ANTONYMS = {"on": "off", "open": "closed", "enabled": "disabled", "eligible": "ineligible", "safe": "unsafe"}

CONCESSION = (
    r"(?:regardless|irrespective|no matter|whatever)(?:(?! and | but )[^,;.\d\"])*"
    r"|in (?:any|every) case|at all times|even (?:if|when|for|with|on|though|above|over|below|under)\b(?:(?! and "
    r"| but )[^,;\"])*"
    r"|(?:of|at|for) any (?!other|one|thing)\w+(?=\W*$|[,;]| (?:pays?|costs?|gets?|is|are)\b)"
)
"""Says that a rule holds in spite of something, which is therefore no part of its condition."""
ADJUSTMENTS = (
    "discounts?|surcharges?|supplement|an? premium(?= of| worth| \\0)|markup|reduction|increase|bonus"
    r"|rebate|refund|credit|penalty|limit|max(?:imum)?|min(?:imum)?|extra"
)
"""What a result may be changed by, unless it is the very thing that the function is named for."""

MARKERS = {
    "error": r"(?:must (?:be )?)?(?:(?:(?:rais|throw)\w* (?:an? )?)?(?:\w*error|exception)s?|reject\w*|refuse\w*"
    r"|raises?|throws?)|invalid|illegal|(?:don't|do not|never) (?:accept|allow)"
    r"|(?:not|never|isn't|aren't) (?:allowed|valid|permitted|accepted|supported|possible)|forbidden|impossible"
    r"|disallow\w*|should fail|fails|out of range",
    "forbid": r"(?:must|may|should|can) (?:not|never)|mustn't|cannot|can't|shouldn't",
    "must": r"must|ha(?:s|ve) to|needs? to|(?:may|can) (?:only )?(?:be|have)(?= \0)",
    "exception": r"(?:unless|except|apart from)(?=[^;]*, (?:in which case|who|which|where|when|then)\b)|except that",
    "unless": r"unless|except|apart from",
    "default": r"otherwise|(?:every|any)(?:one|body|thing|where) else|else(?:where)?|by default|normally|until then"
    r"|the rest(?: of the time)?"
    r"|in (?:all|any|every) other cases?|(?:all|any|every|the) others?|others?|(?:the|all) remaining|in between"
    r"|between (?:those|these|them|the two)|(?:if|when) neither (?:applies|holds)",
    "if": r"(?<=[\w\0] )(?:if|when) they|(?:(?:if and )?only )?(?:if|when(?:ever)?)|where|provided|as (?:long"
    r"|soon) as|once",
    "not": r"not|non|no|without|lack(?:s|ing)?|outside|isn't|aren't|doesn't|don't",
    "and": r"and|but|while|whereas",
    "or": r"or",
    "break": r"[;,]",
    "each": r"each|every|apiece",
    # Each of these changes the meaning of a clause in a way that the cues around it do not show.
    "warning": rf"{ADJUSTMENTS}|never|neither|nor|both|same|than|until|after|before|between|over|above|under|below"
    r"|first|second|last|next|previous|additional\w*|remain\w*|another|again|also|too|off|back|percent|%|by|most|least"
    r"|cap(?:s|ped)?|limit\w+|round\w*|nearest|exclusive|excluding|besides|instead|rather|average|about|around"
    r"|roughly|approximately|almost"
    r"|nearly|usually|sometimes|maybe|might|add\w*|subtract\w*|sav(?:e|es|ing)|deduct\w*|gains?|los(?:e|es)|on top"
    r"|discounted|they|them|these|those(?= (?:are|pay|cost|get))|such|that case|hundred|thousand|million|dozen"
    r"|ignor\w+|case-\w+|digits?|distinct|unique|squared|cubed|power|root|difference|sum|product|mod(?:ulo)?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week|holi)days?|weekends?|during"
    r"|former|ex(?=-)|lapsed|expired|which (?:is|are)(?! \0)",
}

LEADS_TO_A_VALUE = (
    r"is|are|be|it's|costs?|pays?|returns?|returning|gets?|gives?|charges?|charged|means?|equals?|worth|earns?"
    r"|yields?|scores?|ships?"
    r"|receives?|becomes?|counts? as|rated|owes?|says?|tells?|checks?|then|else|otherwise|default|takes?|has|have"
    r"|spends?|needs?|requires?|billed|fined|awarded|granted|paid|outputs?|produces?|results? in|comes? to|amounts? to"
    r"|(?:drop|fall|ris|go|jump|increas|decreas|reduc|default|set)\w*(?: up| down)? to"
)
FILLER = r"an?|the|always|just|only|simply|as|flat|still|full|its|their|of|number|fixed|for|it|[$\u20ac\xa3]"

EMPHASIS = rf"\b(?:always|never|{CONCESSION})"
LENGTH = r"\b(?:char(?:acter)?s?|letters|length|long(?:er)?|short(?:er)?|empty|list)\b"
UNSTATED_GROUP = (
    r"\b(?:seniors?|pensioners?|elderly|child(?:ren)?|kids?|infants?|babies|teen\w*|minors?|students?|members?|vips?"
    r"|large|big|small|heavy|light|long|short|high|low|young|old|new|early|bulk|express|weekends?)\b"
)
"""A subject that is a condition, but one that no bound or input spells out."""
DESCRIPTION = (
    r"(?:\w+ ){0,3}?(?:returns?|returning|gives?|giving|computes?|calculates?|works? out|tells?|decides?|determines?"
    r"|classif(?:y|ies)|maps?|converts?|finds?|prices|rates|labels|describes?|says|takes|is) (?:the|an?|its|how"
    r"|what|which)\b"
    r"|(?:the|an?|for|what|how) (?:(?!\b(?:is|are|pays?|costs?|gets?)\b).)*$"
)
NOTE_ON_UNITS = r"^(?:\w+ ){1,5}(?:is|are) (?:all )?(?:(?:given |measured |expressed )?in|whole|integers?)\b[\w ]*\W*$"
STATE = (
    r"\b(?:databases?|stor(?:es|ed|ing)|persist\w*|remember\w*|keeps? track|apps?|application|api|web ?site|servers?"
    r"|endpoints?|log ?in|sign ?up|random\w*|files?|e-?mails? (?:to|the)|current time)\b"
)

RATE = r"rate|unit|per|each|\w+ly"
"""In a function's name, these make "4 per item" the number 4."""
COUNTS = r"quantity|qty|count|number|num|n|units"
# What an input that measures something may be called, and the units. Two units of one measure call for a conversion.
MEASURES = {
    "amount|total|price": ("cents?|pence", r"dollars?|euros?|[$\u20ac\xa3]"),
    "weight|mass": ("g|grams?", "kg|kilos?|kilograms?", "lbs?", "tonnes?|tons?"),
    "distance|length": ("mm", "cm", "met(?:er|re)s?", "km|kilomet(?:er|re)s?", "miles?"),
    "duration|time|delay": ("seconds?", "minutes?", "hours?", "days?|nights?", "weeks?", "months?", "years?"),
    "size|data|usage": ("bytes?", "kb|kilobytes?", "mb|megabytes?", "gb|gigabytes?"),
    "temperature": ("celsius", "fahrenheit"),
}

IMPLIED_NUMBERS = (
    *((rf"{word}\b", value) for word, value in NUMBER_WORDS.items()),
    ("free|nothing|no |none|never|waive|empty|negative|positive", "0"),
    ("once|single|first", "1"),
    ("twice|doubl|half|halv|second|squar|cent", "2"),
    ("half|halv", "0.5"),
    ("tripl|third|cub", "3"),
    ("quarter", "4"),
    ("quarter", "0.25"),
    ("hundred|per ?cent", "100"),
    ("thousand", "1000"),
)
