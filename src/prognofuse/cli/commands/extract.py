"""`prognofuse extract`: the group, and its `dose` command."""

from typing import Annotated

import typer

from prognofuse.cli.batches import ManifestFile, TableFile, run_and_report
from prognofuse.cli.commands.extract_images import add_commands
from prognofuse.cli.options import Encoding, Jobs, Scheduler
from prognofuse.errors import require_extra

# fmt: off
Structure = Annotated[list[str], typer.Option(
    "--structure", metavar="NAME", show_default=False,
    help="The structure to measure, in any case. Repeat it to allow other spellings.")]
Eqd2 = Annotated[float | None, typer.Option(
    "--eqd2", metavar="ALPHA/BETA",
    help="Convert to 2 Gy equivalents with this alpha/beta in Gy, such as 3.")]
Fractions = Annotated[int | None, typer.Option(
    "--fractions", metavar="N",
    help='Fractions of each dose, where the manifest\'s "fractions" column gives none.')]
Metrics = Annotated[list[str] | None, typer.Option(
    "--metric", metavar="NAME",
    help="One more measure, such as D0.03cc, D33%, V47.5Gy or V47.5Gy_cc. Repeatable.")]
Levels = Annotated[str, typer.Option(
    "--levels", metavar="FIRST:LAST:STEP", help="The map's dose levels in Gy.")]
NoMap = Annotated[bool, typer.Option(
    "--no-map", help="Leave out the dose-surface map, which suits hollow organs.")]
NoPictures = Annotated[bool, typer.Option(
    "--no-pictures", help="Do not save a picture of each patient's histogram and map.")]
# fmt: on


def register(app: typer.Typer) -> None:
    """Add the `extract` group."""
    group = typer.Typer(no_args_is_help=True, help="Turn images or plans into a table of features.")
    group.command()(dose)
    add_commands(group)
    app.add_typer(group, name="extract")


def dose(
    manifest: ManifestFile,
    structure: Structure,
    out: TableFile,
    eqd2: Eqd2 = None,
    fractions: Fractions = None,
    metrics: Metrics = None,
    levels: Levels = "1:100:1",
    no_map: NoMap = False,
    no_pictures: NoPictures = False,
    encoding: Encoding = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Dose-volume and dose-surface features from radiotherapy plans.

    The manifest's columns are patient_id, dose (RTDOSE) and structures (RTSTRUCT).

    To sum several doses, give the patient one row for each.
    """
    require_extra("imaging", "Reading radiotherapy plans")
    from prognofuse.extract.dose import DoseSettings, extract_dose
    from prognofuse.extract.manifest import read_manifest

    settings = DoseSettings(
        structure=tuple(structure),
        alpha_beta=eqd2,
        fractions=fractions,
        metrics=tuple(metrics or ()),
        levels=levels,
        surface_map=not no_map,
        pictures=not no_pictures,
    )
    patients = read_manifest(
        manifest, ["dose", "structures"], optional=["fractions"], repeats=True, encoding=encoding
    )
    run_and_report("dose", extract_dose, settings, patients, out, jobs=jobs, scheduler=scheduler)
