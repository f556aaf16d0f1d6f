"""What the title, the abstract and the keywords say of radiomics."""

from collections.abc import Iterable, Iterator

from prognofuse.messages.catalogue import find_entry
from prognofuse.report.sections.context import Context
from prognofuse.results.schema.studied.imaging import FeatureTable

DOSE = "RTDOSE"


def radiomic(context: Context) -> list[FeatureTable]:
    """The tables of radiomic features, those of the dose as an image included."""
    return [table for table in context.results.imaging if table.kind == "radiomics"]


def may_be_processed(tables: Iterable[FeatureTable]) -> bool:
    """Images that state no modality, as NIfTI files, have been through another program."""
    return any(table.extraction and not table.extraction.modality for table in tables)


def harmonised_views(context: Context) -> set[str]:
    """With too few batches, a study that asks for ComBat does none."""
    return {view for view, found in context.results.harmonisation.items() if found.batches}


def modality_name(context: Context, code: str) -> str:
    return context.say(key) if find_entry(key := f"imaging.modality.{code}") else code


def scans(context: Context, tables: Iterable[FeatureTable]) -> list[str]:
    """`CT` and `MRI`, as far as they are known."""
    codes = dict.fromkeys(code for table in tables for code in table.modalities if code != DOSE)
    return [modality_name(context, code) for code in codes]


def techniques(context: Context, tables: Iterable[FeatureTable]) -> list[str]:
    """`MRI radiomics`, `dosiomics`, or both."""
    say, tables = context.say, list(tables)
    of_scans = [table for table in tables if table.modalities != [DOSE]]
    # Of some tables alone, the modalities would mislead.
    known = scans(context, of_scans) if all(table.modalities for table in of_scans) else []
    names = [say("imaging.radiomics_of", scans=say.listing(known)).strip()] if of_scans else []
    return [*names, say("imaging.dosiomics")] if len(of_scans) < len(tables) else names


def keywords(context: Context) -> list[str]:
    tables = radiomic(context)
    return [context.say("names.view.radiomics"), *scans(context, tables)] if tables else []


def for_the_abstract(context: Context) -> Iterator[str]:
    say, tables = context.say, radiomic(context)
    of_dose = [table for table in context.results.imaging if table.kind == "dose"]
    kinds = []
    if tables:
        codes = dict.fromkeys(code for table in tables for code in table.modalities)
        images = say.listing(modality_name(context, code) for code in codes)
        known = all(table.modalities for table in tables)
        n = sum(table.n_predictors for table in tables)
        kinds.append(say(f"imaging.abstract.{'of' if known else 'radiomic'}", n=n, images=images))
    if of_dose:
        kinds.append(say("imaging.abstract.dose", n=sum(table.n_predictors for table in of_dose)))
    if kinds:
        yield say("imaging.abstract.included", kinds=say.listing(kinds))
    views = {table.view for table in tables}
    steps = {"filtered": set(context.results.agreement), "harmonised": harmonised_views(context)}
    if views and (taken := [name for name, own in steps.items() if views <= own]):
        yield say("imaging.abstract.both" if len(taken) > 1 else f"imaging.abstract.{taken[0]}")
