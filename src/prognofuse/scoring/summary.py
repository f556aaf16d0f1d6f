"""What a table of risks means, and its cautions summed up by input."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from prognofuse.applicability.checks.cells import Doubt
from prognofuse.messages import Message, message
from prognofuse.outcomes.target import CLASS_PREFIX
from prognofuse.predictor import Model
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.predict import Scores

_LISTED_INPUTS = 10


def describe_target(model: Model, card: ModelCard | None) -> list[Message]:
    """Which column of the risks means what. A model saved outside a study has no card to say."""
    target = model.target
    outcome = card.outcome if card else message("predict.outcome")
    columns = [CLASS_PREFIX + label for label in model.classes]
    if len(columns) > 2:
        return [message("predict.classes", outcome=outcome, columns=columns)]
    event: dict[str, Any] = {"outcome": outcome, "event": model.classes[1], "column": columns[1]}
    horizon = target.horizons[0] if target.horizons else card and card.horizon
    if horizon is None:
        return [message("predict.event", **event)]
    time = message(f"predict.{target.unit}") if target.unit else card and card.time
    said = [
        message("predict.event_by", **event, time=time or message("predict.time"), horizon=horizon)
    ]
    if len(target.horizons) > 1:
        headers = [target.headers[j] for j in target.reported.values()]
        said.append(message("predict.by_times", columns=headers))
    return said


def describe_cautions(scores: Scores) -> list[Message]:
    """Everything that may make a risk less reliable."""
    patients, ids, tally = scores.patients, scores.patients.ids, scores.tally
    findings = [each for each in patients.findings if each.message not in scores.general]
    cautions = [message(f"predict.{each.severity}", finding=each.message) for each in findings]
    cautions += [message("predict.general", text=each) for each in scores.general]
    if scores.repeated.any():
        cautions.append(message("predict.repeated_ids", ids=pd.unique(ids[scores.repeated])))
    if scores.without_values.any():
        cautions.append(message("predict.no_values", ids=ids[scores.without_values]))
    outside = scores.by_input(tally.outside.among_scored)
    empty = scores.by_input(tally.empty.among_scored)
    lists = {
        "predict.impossible": list(_lines(scores, Doubt.IMPOSSIBLE)),
        "harmonise.unadjusted": list(_batch_lines(scores)),
        "predict.unseen": list(_lines(scores, Doubt.UNSEEN)),
        "predict.pooled": list(_lines(scores, Doubt.POOLED)),
        "predict.nearest": list(_lines(scores, Doubt.NEAREST)),
        "predict.outside": list(_outside_lines(scores, outside)),
        "predict.zero": list(_lines(scores, Doubt.ZERO)),
        "predict.empty": [message("predict.empty_line", column=k, n=n) for k, n in empty.items()],
    }
    return cautions + [_listing(heading, lines) for heading, lines in lists.items() if lines]


def _lines(scores: Scores, doubt: Doubt) -> Iterator[Message]:
    """What the cells with this doubt hold, input by input."""
    cells, columns = scores.tally.cells_with(doubt), list(scores.model.columns.items())
    for j, own in sorted(pd.Series(cells.rows).groupby(cells.columns).indices.items()):
        (key, column), rows, values = columns[j], cells.rows[own], cells.values[own]
        if doubt == Doubt.IMPOSSIBLE:
            ids = scores.patients.ids[rows]
            yield message("predict.impossible_line", column=key, values=pd.unique(values), ids=ids)
            continue
        texts = dict(zip(scores.patients.written[key][rows].tolist(), values, strict=True))
        if doubt in (Doubt.ZERO, Doubt.POOLED):
            yield message("predict.zero_line", column=key, texts=[*texts])
        elif doubt == Doubt.UNSEEN:
            yield message("predict.unseen_line", column=key, new=[*texts], known=column.rule.levels)
        else:
            for text, code in texts.items():
                level = column.rule.levels[int(code)]
                yield message("predict.nearest_line", column=key, new=text, level=level)


def _batch_lines(scores: Scores) -> Iterator[Message]:
    for key, n in scores.tally.n_unadjusted.items():
        if not n:
            continue
        new, known = scores.patients.unseen.get(key), scores.model.columns[key].rule.levels
        code = "harmonise.unadjusted_new" if new else "harmonise.unadjusted_line"
        yield message(code, column=key, n=n, new=new or [], known=known)


def _outside_lines(scores: Scores, counts: dict[str, int]) -> Iterator[Message]:
    positions = {key: j for j, key in enumerate(scores.model.columns)}
    furthest = scores.tally.furthest
    for key, n in counts.items():
        (low, high), j = scores.model.ranges[key], positions[key]
        about = {"value": furthest.values[j], "id": scores.patients.ids[furthest.rows[j]]}
        yield message("predict.outside_line", column=key, n=n, low=low, high=high, **about)


def _listing(heading: str, lines: list[Message]) -> Message:
    if (n_more := len(lines) - _LISTED_INPUTS) > 0:
        lines = [*lines[:_LISTED_INPUTS], message("predict.more_lines", n=n_more)]
    return message(heading, lines=lines)
