"""What a header says about its column, in English and Chinese."""

import re

from prognofuse.tables.values.text import alike_in_series, clean, remembered

_NO = r"(?:id|ids|no|nr|num|number|code|identifier|key)"
_PATIENT = re.compile(
    rf"(?:patient|pat|pt|subject|subj|participant|person) ?{_NO}|patient|subject|participant"
    r"|pid|mrn|usubjid|eid|(?:hospital|medical record|nhs) ?(?:id|no|number)"
    r"|(?:患者|病人|病患|受试者) ?(?:id|编号|编码|号|編號)|患者|病人"
    r"|病案号|病历号|病歷號|身份证号?码?"
)
_RECORD = re.compile(
    rf"id|case|病例|(?:case|study|record|sample|admission|inpatient|accession|visit|lesion) ?{_NO}"
    r"|(?:fall|patienten|studien|aufnahme) ?(?:nummer|nr|id)"
    r"|(?:.* )?(?:id|uid|uuid)|id .*|tel|mobile|ssn"
    r"|(?:.* )?(?:phone|telephone|postcode|zip code)(?: no| number)?"
    r"|.*(?:住院号|门诊号|登记号|病理号|影像号|检查号|标本号|样本号|放疗号|就诊号|流水号|卡号|床号"
    r"|编号|編號|电话|手机号?|联系方式|微信号?|邮编|[^a-z]id)码?"
)
_ROW_NUMBER = re.compile(r"|no|nr|index|row|row ?(?:no|number|names?)|unnamed \d+|序号|序號|行号")
_NAME = re.compile(
    r"(?:(?:patient|pt|first|last|full|family|given|sur|vor|nach) ?)?name|initials|.*姓名|名字"
)
_DATE = re.compile(r"\b(?:date|dob|birthday|datetime|timestamp|fecha)\b|datum\b|日期|生日|出生年月")
_AGE = re.compile(r"\bage(?!n)|\b(?:alter|edad)\b|年龄|年齡")
_CODES = re.compile(
    r"\b(?:icd|snomed)|(?:morphology|histology|diagnosis) code|(?:诊断|形态学)[编代]码"
)
_LAST_CONTACT = re.compile(r"\b(?:last|follow ?up|fu|censor\w*)\b|随访|隨訪|末次")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


@remembered
def words(header: str) -> str:
    """A header in lower-case words: `FollowUp_time(d)` gives `follow up time d`."""
    return " ".join(_WORD.findall(_CAMEL_HUMP.sub(" ", clean(header)))).casefold()


def names_patient(header: str) -> bool:
    """Whether the header promises one value for each person, as `patient_id` does."""
    return bool(_PATIENT.fullmatch(words(header)))


@alike_in_series
def names_record(header: str) -> bool:
    """Whether the header promises an id of any kind."""
    if "glcm" in words(header):  # Its feature "Id" is the inverse difference.
        return False
    return names_patient(header) or bool(_RECORD.fullmatch(words(header)))


def names_row_number(header: str) -> bool:
    """Whether the header promises a running number, which need not agree between files."""
    return bool(_ROW_NUMBER.fullmatch(words(header)))


def names_person(header: str) -> bool:
    """Whether the header promises people's names."""
    return bool(_NAME.fullmatch(words(header)))


def names_date(header: str) -> bool:
    """Whether the header promises dates."""
    return bool(_DATE.search(words(header)))


def names_age(header: str) -> bool:
    """Whether the header promises an age, at whatever moment."""
    return bool(_AGE.search(words(header)))


def names_last_contact(header: str) -> bool:
    """Whether the header of a time or date mentions the end of follow-up."""
    return bool(_LAST_CONTACT.search(words(header)))


def names_codes(header: str) -> bool:
    """Whether the header promises the codes of a classification, which are no amounts."""
    return bool(_CODES.search(words(header)))
