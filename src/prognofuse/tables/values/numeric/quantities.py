"""What a header says of a number: the values that a patient can have, and its usual units."""

import math
import re
from typing import NamedTuple

from prognofuse.tables.values.names import words
from prognofuse.tables.values.text import remembered

_ABOVE_ZERO = math.ulp(0)
_POSITIVE, _NOT_NEGATIVE = ((_ABOVE_ZERO, math.inf),), ((0, math.inf),)
_PER_CENT = ((0, 100),)


class Quantity(NamedTuple):
    """A kind of measurement.

    `limits` are the possible values in each of its units, the narrowest first. They are wider than
    any record. `rise` is how many times higher another case mix can make the median, and `fall` how
    many times lower; 0 leaves it to the column's shape. `factors` convert between its usual units,
    or else `formulas` do, to the larger numbers and back. Of an amount, a patient can have none.
    """

    names: str
    limits: tuple[tuple[float, float], ...] = _NOT_NEGATIVE
    rise: float = 0
    fall: float = 0
    factors: tuple[float, ...] = ()
    formulas: tuple[str, ...] = ()
    is_amount: bool = False


# The factors of laboratory values follow from their molar masses.
_QUANTITIES = (
    Quantity(
        r"age|alter|年龄|年齡", ((0, 125), (0, 1500), (0, 46_000)), 6, 6, factors=(12, 365.25)
    ),
    Quantity(r"bmi|body mass index|体重指数|体质指数", ((4, 260),)),
    Quantity(r"height|身高", ((0.15, 2.8), (15, 280)), 2, 2, (2.54, 100)),
    Quantity(r"(?:birth ?)?weight|体重", ((0.1, 1500), (100, 1e6)), 1.85, 1.85, (2.2046,)),
    Quantity(
        r"temp|temperature|体温", ((10, 48), (50, 118)), 1.5, 1.5, formulas=("9/5+32", "5/9-17.778")
    ),
    Quantity(r"[sd]bp|blood pressure|systolic|diastolic|收缩压|舒张压", ((0, 400),), 3, 3, (7.5,)),
    Quantity(r"heart rate|pulse|respiratory rate|心率|脉搏|呼吸频率", ((0, 600),)),
    Quantity(r"s[pa] ?o2|saturation|(?:lv)?ef|ejection fraction|ki ?67|饱和度|射血分数", _PER_CENT),
    Quantity(r"kps|karnofsky|ha?ematocrit|hct|压积", _PER_CENT),
    Quantity(r"ecog", ((0, 5),)),
    Quantity(r"gcs", ((3, 15),)),
    Quantity(r"ph", ((0, 14),)),
    Quantity(r"(?:hb ?)?a1c|糖化血红蛋白", _POSITIVE, 3, 3),
    Quantity(r"hb|hgb|ha?emoglobin|血红蛋白|血色素", _POSITIVE, 2.5, 2.5, (10, 16.11)),
    Quantity(r"albumin|alb|total protein|白蛋白|总蛋白", _POSITIVE, factors=(10,)),
    Quantity(r"creatinine|creat?|s?cr|肌酐", _POSITIVE, 15, 15, (88.4,)),
    Quantity(r"glucose|glu|f[bp]g|血糖|葡萄糖", _POSITIVE, 7, 7, (18.016,)),
    Quantity(r"cholesterol|chol|tc|[hl]dl|胆固醇|脂蛋白", factors=(38.67,)),
    Quantity(r"triglycerides?|trig|tg|甘油三酯", rise=20, factors=(88.57,)),
    Quantity(r"bilirubin|bili|[td]bil|胆红素", rise=10, factors=(17.1,)),
    Quantity(r"uric acid|urate|尿酸", _POSITIVE, factors=(59.48,)),
    Quantity(r"urea|bun|尿素", _POSITIVE, 8, 5, (2.8, 6.006)),
    Quantity(r"calcium|血钙", _POSITIVE, 2, 2, (4.008,)),
    Quantity(r"sodium|potassium|chloride|血钠|血钾", _POSITIVE),
    Quantity(r"lactate|乳酸(?!脱氢)", rise=7, fall=7, factors=(9.008,)),
    Quantity(r"platelets?|plt|wbc|rbc|neutrophils?|lymphocytes?|血小板|[白红粒巴]细胞"),
    # Illness raises these markers many times over.
    Quantity(
        r"(?:hs ?)?crp|procalcitonin|pct|troponin|c?tn[it]|(?:nt ?pro ?)?bnp|ferritin|d ?dimer"
        r"|alt|ast|ggt|ldh|ck|il ?6|amylase|lipase|afp|cea|psa|ca ?(?:125|19 ?9|15 ?3)|hcg"
        r"|反应蛋白|降钙素原|肌钙蛋白|铁蛋白|二聚体|转氨酶|脱氢酶|甲胎蛋白|癌胚抗原",
        rise=70,
        factors=(10, 1000),
    ),
    Quantity(
        r"volume|diameter|size|length|thickness|体积|直径|[长短大]径|大小|厚度", is_amount=True
    ),
    Quantity(r"dose|duration|count|number|pack years|剂量|病程|[个数]数|数目|数量", is_amount=True),
    Quantity(
        r"smoking(?: index)?|cigarettes|alcohol|drinks|transfus\w+|bleeding|blood loss|drainage"
        r"|ascites|effusion|cycles|fractions|boost"
        r"|吸烟|烟龄|饮酒|[输出失]血|引流量|腹水|积液|周期|疗程|次数",
        is_amount=True,
    ),
)
_PATTERNS = [
    re.compile(rf"(?<![a-z])(?<![a-z]\d)(?:{each.names})(?![a-z])") for each in _QUANTITIES
]
_ANY_NAME = re.compile(rf"(?<![a-z])(?:{'|'.join(each.names for each in _QUANTITIES)})(?![a-z])")
_DERIVED = re.compile(
    r"(?<![a-z])(?:change|delta|diff(?:erence)?|gain|(?<!blood )loss|slope|log\d*|ln|z|zscore"
    r"|sds|std|standardi[sz]ed|cent(?:re|er)ed|scaled|norm(?:ali[sz]ed)?|residual|excess"
    r"|balance|gap"
    r"|skew(?:ness)?|kurtosis|t score|hu|pc\d+|gl[a-z]{2,3}|ngtdm|firstorder)(?![a-z])"
    r"|变化|差值|下降|减轻|增加|对数|标准化|剩余|平衡|δ"
)
_RELATIVE = re.compile(
    r"\b(?:ratio|clearance|index|score|group|grade|class)\b|比|清除率|[分评][组级分]"
)


def is_derived(header: str) -> bool:
    """Whether the header names a change, a logarithm or the like, which can have either sign."""
    return bool(_DERIVED.search(words(header)))


def names_an_amount(header: str) -> bool:
    """Whether the header names something of which a patient can have none, such as a dose."""
    quantity = quantity_named(header)
    return quantity is not None and quantity.is_amount


@remembered
def quantity_named(header: str) -> Quantity | None:
    """The quantity that a header such as `Serum creatinine (µmol/L)` names, if any."""
    if is_derived(header) or not _ANY_NAME.search(title := words(header)):
        return None
    for quantity, pattern in zip(_QUANTITIES, _PATTERNS, strict=True):
        if pattern.search(title):
            return Quantity("") if _RELATIVE.search(pattern.sub("", title)) else quantity
    return None
