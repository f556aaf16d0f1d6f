"""The page for checking. It has no script, and loads each picture as it comes into view."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from prognofuse.extract.checking import TEMPLATES
from prognofuse.extract.checking.cases import Case, Remark
from prognofuse.extract.checking.look import SECOND_READER, Look
from prognofuse.extract.checking.measures import Measures
from prognofuse.extract.checking.outliers import FEWEST_PATIENTS, shown
from prognofuse.files import atomic_path
from prognofuse.messages import Language, printable
from prognofuse.templates import templates_in

_SIGNATURE = b'name="generator" content="Prognofuse"'


class Captions:
    """The words of a case, in one language."""

    second_reader = SECOND_READER

    def __init__(self, say: Language) -> None:
        self.say = say

    def remark(self, remark: Remark) -> str:
        text = self.say.sentences(*self.say.render(remark.text).split("\n"))
        tables = [name or self.say("checking.outlined") for name in remark.tables]
        return self.say("checking.of_tables", tables=tables, text=text) if tables else text

    def region(self, one: Measures) -> str:
        """Its volume and its typical value."""
        kind = "mean_dose" if not one.pixel_mm else "median"
        unit = "HU" if one.is_hounsfield else one.unit
        values = {"volume": shown(one.volume_ml), "value": shown(one.intensity), "unit": unit}
        return self.say(f"checking.region.{kind}", **values).strip()

    def scan(self, look: Look) -> list[str]:
        """The scanner, the voxels, and how the picture shows them."""
        one, overlay = look.measures, look.overlay
        if not overlay or not overlay.window:
            return []
        low, high = map(shown, overlay.window)
        parts = [
            one.scanner,
            self.say("checking.voxels", pixel=shown(one.pixel_mm), slice=shown(one.slice_mm)),
            self.say("checking.window", low=low, high=high),
            self.say("checking.width", mm=round(overlay.width_mm)),
        ]
        return [part for part in parts if part]


def is_own_page(path: Path) -> bool:
    """Whether `write_page` wrote this file."""
    with suppress(OSError), path.open("rb") as file:
        return _SIGNATURE in file.read(1000)
    return False


def write_page(path: Path, name: str, cases: Sequence[Case], say: Language) -> None:
    """The page of the run `name`."""
    captions = Captions(say)
    noted: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for note in case.notes:
            noted[captions.remark(note)].append(case)
    page = (
        templates_in(TEMPLATES)
        .get_template("check.html")
        .render(
            say=say,
            captions=captions,
            name=name,
            cases=cases,
            # The rarest notes come first: one that every patient has tells little.
            noted=sorted(noted.items(), key=lambda pair: len(pair[1])),
            anchors={case.id: f"patient-{number}" for number, case in enumerate(cases, start=1)},
            address=quote,
            fewest=FEWEST_PATIENTS,
        )
    )
    with atomic_path(path) as scratch:
        scratch.write_text(printable(page), encoding="utf-8")
