"""The user's file of labels for features."""

import pytest

from undertow import InputError, audit
from undertow.stages.sae.labels import read_labels


def test_an_ambiguous_feature_number_is_refused(planted, sae, tmp_path):
    (tmp_path / "labels.csv").write_text("layer;feature;label\n2;1.000;names\n")
    with pytest.raises(InputError, match=r"feature '1\.000' in digits"):
        audit(planted("clean"), sae=sae, sae_labels=tmp_path / "labels.csv", out=tmp_path / "run")


def test_whole_numbers_are_read_as_a_spreadsheet_writes_them(tmp_path):
    (tmp_path / "labels.csv").write_text("layer,feature,label\n2.0,1200,surnames\n")
    assert read_labels(tmp_path / "labels.csv").to_numpy().tolist() == [[2, 1200, "surnames"]]
