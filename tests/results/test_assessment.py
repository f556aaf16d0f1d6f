import json
import zipfile

from prognofuse.results.assessment import assess
from prognofuse.results.schema import Results
from tests.support import ROOT


def stored_results():
    with zipfile.ZipFile(ROOT / "tests/stored/format-2.zip") as archive:
        return json.loads(archive.read("study/results.json"))


def test_the_card_keeps_where_risks_were_wrong_but_no_sites_name():
    content = stored_results()
    primary, validations = content["primary"], content["validations"]
    sound = assess(Results.model_validate(content))
    assert sound.miscalibrated_in == ()
    unseen = validations["by_site"]["models"][primary]["auc"]
    assert sound.at_unseen_sites["auc"].model_dump() == unseen

    for validation in validations.values():
        site = validation["sites"][primary][0]
        site["measures"]["calibration_intercept"] = {"estimate": 1.1, "low": 0.8, "high": 1.4}
    wrong = assess(Results.model_validate(content))
    assert wrong.miscalibrated_in == ("site", "unseen_site")
    assert site["label"] not in wrong.model_dump_json()
