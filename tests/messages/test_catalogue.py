import re
from collections import Counter
from pathlib import Path
from string import Formatter

import prognofuse
from prognofuse.messages.catalogue import all_entries, find_entry
from tests.chinese import english_in

CHINESE = re.compile("[\u4e00-\u9fff]")
ENTRIES = dict(all_entries())
SOURCE = "".join(p.read_text("utf-8") for p in Path(prognofuse.__file__).parent.rglob("*.py"))


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_each_key_stands_once():
    assert [key for key, n in Counter(key for key, _ in all_entries()).items() if n > 1] == []


def test_every_entry_can_be_found():
    assert [key for key, entry in ENTRIES.items() if find_entry(key) != entry] == []


def test_both_languages_of_an_entry_use_the_same_values():
    # `detail` is a library's own English, which the Chinese leaves out.
    differing = {key: fields(en) ^ fields(zh) for key, (en, zh) in ENTRIES.items()}
    assert {key: names for key, names in differing.items() if names - {"detail"}} == {}


def test_no_entry_is_left_in_the_wrong_language():
    bare = {key: [re.sub(r"\{[^{}]*\}", "", t) for t in entry] for key, entry in ENTRIES.items()}
    wordy = {key: zh for key, (en, zh) in bare.items() if re.search(r"(?<![\w-])[a-z]{4,}", en)}
    assert len(wordy) > 400
    assert [key for key, zh in wordy.items() if not CHINESE.search(zh)] == []
    assert {key: found for key, (_, zh) in bare.items() if (found := english_in(zh))} == {}
    quoting = re.compile('"[^"]*"')
    assert [key for key, (en, _) in bare.items() if CHINESE.search(quoting.sub("", en))] == []


def test_the_chinese_avoids_programmers_words():
    assert [key for key, (_, zh) in ENTRIES.items() if re.search("视图|留出|配方", zh)] == []


def test_every_key_in_the_source_is_in_the_catalogue():
    topics = {key.split(".")[0] for key in ENTRIES}
    named = re.findall(r'"(([a-z_]+)\.[a-z_.0-9]*[a-z])"', SOURCE)
    files = (".toml", ".json", ".csv", ".html", ".prognofuse", ".png", ".xlsx")
    keys = {key for key, topic in named if topic in topics and not key.endswith(files)}
    for topic, names in re.findall(r'\.each\(\s*"([\w.]+)",([^)]*)\)', SOURCE):
        keys = keys - {topic} | {f"{topic}.{name}" for name in re.findall(r'"([\w.]+)"', names)}
    assert len(keys) > 300
    assert keys - ENTRIES.keys() == set()


def test_english_is_told_from_chinese():
    assert english_in("无法读取 a.csv：No such file or directory。")
    assert english_in("a.csv, row 3 不是数值。")
    assert not english_in("“lost to follow up”不是数值。请加上 --missing age=999。")
