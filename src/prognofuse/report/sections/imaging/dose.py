"""How dose features were computed, in a journal's sentences."""

import unicodedata
from collections.abc import Iterator

from prognofuse.report.numbers import exact
from prognofuse.report.sections.context import Context
from prognofuse.results.schema.studied.imaging import FeatureTable
from prognofuse.tables.extraction.effects import in_effect


def features(context: Context, table: FeatureTable) -> Iterator[str]:
    assert table.extraction
    say, settings = context.say, in_effect(table.extraction)
    names = say("layout.or").join(say("layout.quote", text=name) for name in settings["structure"])
    about = {"n": table.n_in_table, "version": table.extraction.version}
    yield say("imaging.dose.computed", names=names, **about)
    if alpha_beta := settings.get("alpha_beta"):
        yield say("imaging.dose.eqd2", alpha_beta=exact(alpha_beta))
        yield say(f"imaging.dose.fractions.{settings['fractions_from']}")
        if assumed := settings.get("fractions"):
            yield say("imaging.dose.assumed", n=assumed)
    else:
        yield say("imaging.dose.summed")
    yield say("imaging.dose.delivered") if settings["fractions_from"] == "delivered" else ""
    yield say("imaging.dose.effective") if table.extraction.unit == "EFFECTIVE" else ""
    yield say("imaging.dose.histogram")
    if metrics := settings.get("metrics"):
        yield say("imaging.dose.further", metrics=say.listing(metrics, 20))
    if values := settings.get("geud"):
        yield say("imaging.dose.geud", values=say.listing(map(exact, values), 20))
    if settings.get("surface_map"):
        first, last, step = unicodedata.normalize("NFKC", settings["levels"]).split(":")
        yield say("imaging.dose.map", first=first, last=last, step=step)
