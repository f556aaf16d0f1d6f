"""A model whose first stage reduces wide views to scores, and passes the other columns on."""

from typing import NamedTuple

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.predictor.harmonising import split_harmonising
from prognofuse.predictor.model import Model
from prognofuse.predictor.nodes import Chain, Concat, Node, Prepare, Score, Select, chain


class Stages(NamedTuple):
    passed: Select
    scores: tuple[Score, ...]
    second: Node  # It reads the passed columns, and then the scores.


def split_stages(model: Model) -> Stages | None:
    """None unless the model begins with such a first stage."""
    match chain(model.root).parts:
        case (Concat(parts=(Select() as passed, *others)), *second) if second:
            scores = tuple(part for part in others if isinstance(part, Score))
            if len(scores) == len(others):
                return Stages(passed, scores, chain(*second))
    return None


def score_header(model: Model, score: Score) -> str:
    """What a table of patients calls a score."""
    if score.of_class is None:
        return score.name
    return f"score_{score.view}_{model.classes[score.of_class]}"


def view_scores(model: Model, X: Floats) -> dict[str, Floats]:
    """Each score of encoded rows, by its header. It is empty for a row that lacks the view."""
    harmonising, model = split_harmonising(model)
    if (stages := split_stages(model)) is None:
        return {}
    X = harmonising(X)
    return {score_header(model, score): score(X)[:, 0] for score in stages.scores}


def after_selecting(columns: Positions, node: Node) -> Chain:
    """A `Select` of these columns and then the node, as one stage if they can be."""
    first, *rest = chain(node).parts
    if _columns_read(first) is None:
        return chain(Select(columns=columns), node)
    return chain(_moved(first, columns), *rest)


def without_unread_columns(model: Model) -> Model:
    """The same model, asking only for what its first stage reads, and what harmonises that."""
    harmonising, later = split_harmonising(model)
    first, *rest = chain(later.root).parts
    if (read := _columns_read(first)) is None:
        return model
    per_batch = [own for node in harmonising.nodes if len((own := node.only(read)).columns)]
    read = np.union1d(read, np.array([j for node in per_batch for j in node.other_inputs], int))
    if len(read) == len(model.columns):
        return model
    positions = np.searchsorted(read, np.arange(len(model.columns)))
    root = chain(*(node.moved(positions) for node in per_batch), _moved(first, positions), *rest)
    return _reading(model, read, root)


def _columns_read(first: Node) -> Positions | None:
    """None unless a first stage names the inputs that it reads."""
    match first:
        case Prepare():
            return first.source
        case Select():
            return first.columns
        case Concat(parts=(Select() as passed, *others)):
            sources = [part.terms.source for part in others if isinstance(part, Score)]
            if len(sources) == len(others):
                return np.concatenate([passed.columns, *sources])
    return None


def _moved(first: Node, positions: Positions) -> Node:
    """Such a stage, for a matrix in which its input j stands at `positions[j]`."""
    changes: dict[str, object] = {}
    match first:
        case Prepare():
            changes["source"] = positions[first.source]
        case Select():
            changes["columns"] = positions[first.columns]
        case Score():
            changes["terms"] = _moved(first.terms, positions)
        case Concat():
            changes["parts"] = tuple(_moved(part, positions) for part in first.parts)
    return first.model_copy(update=changes)


def _reading(model: Model, read: Positions, root: Node) -> Model:
    """The model with a root whose inputs are the columns at these positions."""
    keys = list(model.columns)
    columns = {keys[j]: model.columns[keys[j]] for j in read}
    return model.model_copy(
        update={
            "root": root,
            "columns": columns,
            "ranges": {key: ends for key, ends in model.ranges.items() if key in columns},
        }
    )
