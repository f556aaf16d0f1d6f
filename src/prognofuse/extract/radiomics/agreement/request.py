"""Which further readings a user asks for.

They join each patient's cells of the manifest, so that a resumed run notices a change.
"""

from collections.abc import Sequence
from dataclasses import replace

from prognofuse.errors import InputError
from prognofuse.extract.batch import TableJob
from prognofuse.extract.manifest import Entry
from prognofuse.extract.radiomics.planning.layout import SECOND, find_name
from prognofuse.extract.radiomics.planning.request import RadiomicsRequest
from prognofuse.extract.regions.expression import parse_labels
from prognofuse.messages import Fix, flag
from prognofuse.tables.readings import MOST_READINGS

DEFAULT_MM, MOST_MM = 1.0, 10.0
PERTURB, PERTURB_MM = "perturb", "perturb_mm"
IF_DRAWN = "if_drawn"  # The second structure is looked for in every mask, and most may lack it.


def asking_for_readings(tables: Sequence[TableJob], request: RadiomicsRequest) -> list[TableJob]:
    """The same tables, whose rows ask for the request's readings."""
    perturbing = _perturbing(request)
    names = _by_region(
        request.second_structures, [table.settings.region_name or "" for table in tables]
    )
    found = []
    for table in tables:
        patients, name = table.manifest.patients, names.get(table.settings.region_name or "")
        has_files = any(f"{SECOND}mask" in patient.entries[0].paths for patient in patients)
        asking = []
        for patient in patients:
            (entry,) = patient.entries
            values = entry.values | perturbing | _second_choice(entry, name, has_files)
            asking.append(replace(patient, entries=(replace(entry, values=values),)))
        found.append(replace(table, manifest=replace(table.manifest, patients=tuple(asking))))
    return found


def _perturbing(request: RadiomicsRequest) -> dict[str, str]:
    mm = DEFAULT_MM if request.perturb_mm is None else request.perturb_mm
    if not 0 <= request.perturb <= MOST_READINGS:
        raise InputError("readings.perturb_count", setting=PERTURB, most=MOST_READINGS)
    if not 0 < mm <= MOST_MM:
        raise InputError("readings.perturb_size", setting=PERTURB_MM, most=MOST_MM)
    if request.perturb_mm and not request.perturb:
        raise InputError("radiomics.no_effect", setting=PERTURB_MM, needed=flag(PERTURB))
    return {PERTURB: str(request.perturb), PERTURB_MM: str(float(mm))} if request.perturb else {}


def _by_region(texts: Sequence[str], regions: list[str]) -> dict[str, str]:
    """The second reader's structure for each region. With one region it needs no name."""
    setting, names = f"{SECOND}structure", dict[str, str]()
    for text in texts:
        named, _, name = (part.strip() for part in text.replace("＝", "=").rpartition("="))
        region = find_name(named, regions) if named else regions[0]
        if region is None or not name or region in names or (not named and len(set(regions)) > 1):
            example = "=".join(filter(None, [regions[0], name or "GTV_2"]))
            raise InputError("readings.which_region", setting=setting, fix=Fix(setting, example))
        names[region] = name
    return names


def _second_choice(entry: Entry, name: str | None, has_files: bool) -> dict[str, str]:
    """A row's own cells come first. Where some rows name a second mask, the others have none."""
    structure, label = f"{SECOND}structure", f"{SECOND}label"
    if not name or structure in entry.values or label in entry.values:
        return {}
    choice = {structure: name} | ({label: name} if parse_labels(name) else {})
    if has_files:
        return choice if f"{SECOND}mask" in entry.paths else {}
    return choice | {IF_DRAWN: "yes"}
