"""Which cells mean "no value": the usual marks, and the phrases of registries and surveys."""

import re
from collections.abc import Iterable

from prognofuse.tables.values.names import words
from prognofuse.tables.values.text import MISSING_MARKS

# The patterns match keys, which have neither capitals nor spaces. "Not detected" and "no response"
# are results, so only verbs of finding out and writing down follow "not".
_NOT_FOUND_OUT = re.compile(
    r"(?:(?:data|value|result|information)?(?:not|un)(?:yet)?|can(?:not|'t)be|couldnotbe)"
    r"(?P<en>avail(?:able)?|applicable|reported|recorded|documented|stated|specified|known|done"
    r"|performed|tested|measured|assessed|evaluated|evaluable|examined|collected|determined|staged"
    r"|provided|asked|answered|obtained|obtainable|ascertained|interpreted|entered|coded|sure)"
    r"|未予?(?P<zh>知|查|测|測|做|检|检测|检查|测量|记录|记载|提供|报告|评估|填|填写|说明|提及|回答)"
)
_NO_VALUE = re.compile(
    r"unk(?:stage)?|nask|asku|navu|niu|notinuniverse|inapplicable|notallowedtocollect"
    r"|(?:legitimate|valid)?skip(?:ped)?|blank(?:s|\(s\))?|(?:system)?missing(?:data|values?)?"
    r"|(?:data|value)missing|no(?:data|answer|info|information|record|value)(?:available)?"
    r"|(?:do|does|did)(?:not|n['’]?t)(?:know|remember|recall|answer)|dk|unknown(?:if|whether).+"
    r"|(?:unableto|cannot)(?:determine|assess)|n/anot.+|(?:prefer(?:s|red)?not|refused?|declined?)"
    r"to(?:answer|say|state)|\.[a-z_]"  # Stata and SAS export extended missing values as `.a`.
    r"|不明|不清|不清楚|不知道|不适用|不適用|无记录|无资料|无数据|无法(?:评估|评价|判断|确定|获取)"
    r"|待查|暂缺|缺|缺失值|(?:资料|数据)缺失|空|空白|空值|拒答|拒绝回答"
)
_REFUSED = re.compile(r"(?:patient)?(?:refused|declined)|拒绝")
_ENCLOSED = re.compile(r"[\[(<{【*]+(.+?)[\])>}】*]+")
_CODE = re.compile(r"^-?\d+[-=:.、,](?=[^\W\d])|(?<=[^\W\d])\(-?\d+\)$")  # As in "9 = unknown".
_ALTERNATIVES = re.compile(r"[/,;、或]|(?<=[nedw])or(?=[nudmr])")
_POSITIVE_RESULT = re.compile(r"^\(?\d?\++(?!\d+$)|\(\++\)|±|\+/?-|阳性|陽性|^pos(itive)?$")
_TREATMENT = re.compile(
    r"therapy|treatment|chemo|radiation|surgery|resection|治疗|化疗|放疗|手术|切除"
)
_UNTREATED = ("notdone", "notperformed", "未做")


def is_missing(key: str) -> bool:
    """Whether a cell, in the form of `level_key`, says that there is no value."""
    if key in MISSING_MARKS:
        return True
    if key[-1].isdigit() or len(key) > 80:
        return False
    if (found := _ENCLOSED.fullmatch(key)) and any(map(str.isalpha, found[1])):
        key = found[1]
        if key in ("discrepancy", "pending"):  # TCGA's, which are marks only in brackets.
            return True
    key = _CODE.sub("", key)
    return _says_no_value(key) or all(map(_says_no_value, _ALTERNATIVES.split(key)))


def _says_no_value(key: str) -> bool:
    if not any(map(str.isalpha, key)):
        return False
    key = key if key.startswith(".") else key.replace("_", "")
    phrases = (_NOT_FOUND_OUT, _NO_VALUE, _REFUSED)
    return key in MISSING_MARKS or any(phrase.fullmatch(key) for phrase in phrases)


def marks_that_answer(keys: Iterable[str]) -> set[str]:
    """Marks that are answers among these categories: beside `+`, a `-` is a test result."""
    keys = set(keys)
    answers = {"-"} if any(_POSITIVE_RESULT.search(key) for key in keys) else set()
    if "sup" in keys:  # Superior and inferior.
        answers.add("inf")
    return answers


def missing_among(keys: Iterable[str], header: str = "") -> set[str]:
    """Those of a column's categories that mean "no value".

    "Not done" is an answer beside "done". So are "not done" and "refused" for a treatment.
    """
    keys = set(keys)
    missing = set(filter(is_missing, keys)) - marks_that_answer(keys)
    is_treatment = bool(missing and _TREATMENT.search(words(header)))

    def answers(key: str) -> bool:
        if is_treatment and (key in _UNTREATED or _REFUSED.fullmatch(key)):
            return True
        found = _NOT_FOUND_OUT.fullmatch(key)
        verb = found and (found["en"] or found["zh"])
        return bool(verb) and not keys.isdisjoint({verb, f"已{verb}"})

    return {key for key in missing if not answers(key)}
