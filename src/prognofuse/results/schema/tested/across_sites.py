"""A measure summed up over sites by a random-effects model."""

from typing import Literal

from prognofuse.results.schema.base import Estimate, Number, Part


class Pooled(Part):
    scale: Literal["logit", "log", "plain"]  # on which the sites were pooled
    sites: dict[str, Estimate]  # those with enough events, largest first
    n_left_out: int  # the other sites
    mean: Estimate
    prediction: Estimate  # at a new site; it has no limits if the sites are too few
    tau: Number  # the SD between sites, on the `scale`
    i2: Number  # from 0 to 1
