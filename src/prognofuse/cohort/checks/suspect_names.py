"""Headers that suggest something which is only known after follow-up."""

import re
from functools import lru_cache
from typing import Literal

from prognofuse.tables.values.names import words
from prognofuse.tables.values.text import alike_in_series

Suspicion = Literal["plain", "vague"]

_ENDPOINT = r"(?:os|pfs|dfs|rfs|efs|dss|css|ffs|mfs|dmfs|lrfs|lrrfs|ttp|ttr|tte|pfi|dfi|fu|surv)"
_RETURN = r"recur\w*|relaps\w*|progress(?:ed|ion)|rezidiv\w*|r[eé]cidiv\w*"
_PLAIN = re.compile(
    rf"\b(?:{_ENDPOINT}(?:time|stat|status|event|days?|months?|mos?|years?|yrs?|m|d|y)?"
    r"|follow ?up\w*|fup|surviv\w*|vital ?status|deaths?|dead(?! space)|died|deceased|alive"
    r"|mortality|expired?|exitus|cens(?:or\w*)?|cnsr|last (?:contact|seen)|[der]time"
    r"|(?:time|days|months|years) ?(?:to|2|until) ?(?:\w+ )?"
    rf"(?:event|{_RETURN}|metastas\w+|failure)"
    r"|(?:ü|ue)berleben\w*|nachbeobachtung\w*|verstorben|tod|survie|suivi|d[eé]c[eè]s"
    r"|supervivencia|seguimiento|sopravvivenza)\b"
    r"|^(?:time|days|months|status|event|时间|状态)"
    r"(?: (?:in )?(?:d|m|y|days|months|years|天|月|年))?$"
    r"|随访|隨訪|追踪|追蹤|生存|存活|死亡|死因(?!子)|删失|截尾|结局|转归|(?:复发|进展|转移)(?:时间|状态)"
)
# Molecules, tissues and drugs whose names hold a word of follow-up.
_TERMS_OF_ART = re.compile(
    r"(?:程序性|细胞)+死亡|死亡(?:受体|配体|蛋白|相关蛋白|结构域)"
    r"|(?:生存|存活)(?:素|蛋白|因子)|存活(?:心肌|肿瘤|细胞)|(?:心肌|细胞)存活"
    r"|\bsurvivin\b|\b(?:programmed|cell) (?:cell )?death\b"
    r"|\bdeath (?:receptor|ligand|domain|associated protein)|\bsurvival (?:of )?motor neuron"
    r"|.*\b(?:rnaseq|rna seq|mrna|cnv|cna|expr)\b.*"
    r"|\b5 fu\b|\bexpired (?:air|gas|co 2|volume|tidal|minute)|\b(?:cervical|internal) os\b"
)
_LATER = re.compile(rf"\b(?:{_RETURN}|event|outcome|mace)\b|事件|复发|復發|进展|预后$")
_TIME_OR_STATUS = re.compile(r"\b(?:time|status|days|months)\b|时间|時間|状态|狀態|月数|天数")
_ANY_SIGN = re.compile("|".join(each.pattern for each in (_PLAIN, _LATER, _TIME_OR_STATUS)))
_PAST = re.compile(
    r"\b(?:family|father|mother|history|hx|prior|previous|baseline)\b|家族|既往|史|生存质量"
)
# Times and statuses that are known at the start.
_BASELINE = re.compile(
    r"\b(?:performance|ecog|karnofsky|kps|asa|smok\w*|marital|menopaus\w*|nod(?:e|al)|ln|her 2|er"
    r"|pr|hpv|ebv|p 16|p 53|tp 53|egfr|kras|braf|alk|brca|mycn|idh|mgmt|msi|mmr|lvsi|receptor"
    r"|mutation\w*|methylation|margin|resection|mental|functional|nutrition\w*|insurance"
    r"|prothrombin|thromboplastin|thrombin|clotting|bleeding|doubling|onset|symptoms?|door|age"
    r"|bypass|cpb|clamp|ischa?emi\w+|ana?esthesia|peak|(?<!since )(?<!after )(?<!from )"
    r"(?:operati\w*|surgery))\b"
    r"|凝血|手术(?!后)|麻醉|体外循环|阻断|达峰|发病|症状|体能|体力|功能|营养|吸烟|婚姻|月经|绝经|意识"
    r"|精神|淋巴结|切缘|突变|受体"
)
_ENDPOINT_EVENT = re.compile(rf"\b(?:{_RETURN}|mace|(?:local|distant) failure)\b|复发|復發|进展")
_OF_THE_START = re.compile(
    r"\b(?:recurrent|relapsed (?:or )?refractory|primary|score|risk|at (?:entry|diagnosis))\b"
    r"|复发性|初发|原发|进展期|评分|风险"
)
_START = re.compile(
    r"\b(?:birth|born|yob|diagnos\w+|dx|enrol\w*|entry|randomi\w+|treatment|transplant\w*|era)\b"
    r"|出生|诊断|确诊|入组|入院|治疗|移植"
)
_NO_TOPIC = {"outcome", "class", "label", "target", "status", "result", "group", "grade", "y"}
_PARTS = re.compile(r"\d+|[a-zß-ÿ]+|[^\da-zß-ÿ ]+")


def suspicion(header: str) -> Suspicion | None:
    """How clearly a header names follow-up time, status or another outcome."""
    if not _may_have_sign(header):
        return None
    name = _TERMS_OF_ART.sub("term", " ".join(_parts(header)))
    past, baseline = _PAST.search(name), _BASELINE.search(name)
    if _PLAIN.search(name):
        return "vague" if past or baseline else "plain"
    vague = _LATER.search(name) or (_TIME_OR_STATUS.search(name) and not baseline)
    return "vague" if vague and not past else None


def names_endpoint(header: str) -> bool:
    """Whether a header names what may happen during follow-up, as `local_recurrence` does."""
    name = " ".join(_parts(header))
    at_start = _PAST.search(name) or _BASELINE.search(name) or _OF_THE_START.search(name)
    return bool(_ENDPOINT_EVENT.search(name) and not at_start)


def names_start(header: str) -> bool:
    """Whether a header names a moment that is past when follow-up starts."""
    name = " ".join(_parts(header))
    return bool(_START.search(name) or _PAST.search(name) or _BASELINE.search(name))


def shares_topic(header: str, outcome: str) -> bool:
    """Whether a header repeats the outcome's, as `pneumonitis_G3` does `pneumonitis_G2`."""
    if not (topic := _topic(outcome)):
        return False
    own = _parts(header)
    shared = (part in own if part.isascii() else part in "".join(own) for part in topic)
    return all(shared) and not _PAST.search(" ".join(own))


@alike_in_series
def _may_have_sign(header: str) -> bool:
    """The only digit in a sign is the 2 of `time2event`."""
    return bool(_ANY_SIGN.search(" ".join(_parts(header))))


@lru_cache
def _topic(outcome: str) -> list[str]:
    parts = (part for part in _parts(outcome) if len(part) > 1 and not part.isdigit())
    return [part for part in parts if part not in _NO_TOPIC]


def _parts(header: str) -> list[str]:
    """Words, also where no space parts letters, digits and Chinese: `3年OS率`, `HER2状态`."""
    return _PARTS.findall(words(header))
