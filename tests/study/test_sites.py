import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import gpucurve
from gpucurve.cli import main
from tests.pilots import hospitals, masks, table
from tests.same import assert_same_study

PLAIN = {"classifiers": "logistic:C=1", "repeats": 30, "permutations": 0, "workers": 1}


def study_of(X, y, sites, **options):
    return gpucurve.run(X, y, sites=sites, patient="none", **PLAIN | options)


@pytest.fixture(scope="module")
def shifted():
    return study_of(*hospitals(offset=3), permutations=19, target=0.2)


def test_a_site_that_explains_the_label_is_not_taken_for_signal():
    with_sites, without, sites = [], [], np.repeat(range(4), 10)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = rng.random(40) < np.array([0.1, 0.1, 0.9, 0.9])[sites]
        X = rng.normal(size=(40, 4)) + 4 * rng.normal(size=(4, 4))[sites]
        options = {"repeats": 3, "permutations": 19, "seed": seed}
        with_sites.append(study_of(X, y, sites, **options).signal)
        without += [study_of(X, y, None, **options).signal] if seed < 8 else []

    assert sum(with_sites) <= 5  # of 40 at 5%, more would happen once in 70 times
    assert sum(without) >= 6


def test_a_site_that_decides_the_label_gets_no_sample_size_and_no_auc_at_new_sites():
    sites = np.repeat(range(4), 10)
    X = table(40, shift=0)[0] + 4 * (sites % 2)[:, None]

    study = study_of(X, sites % 2, sites, permutations=19, target=0.2)

    assert (study.signal, study.plan().training) == (False, None)
    assert "no evidence of signal within its sites" in study.summary()["headline"]
    assert study.sites().label_from_site.error == 0
    assert "no site has the classes" in study.plan(0.8, metric="auc", new_site=True).reason


def test_sites_with_equal_classes_do_not_hide_those_that_give_the_label_away():
    sites = np.repeat(range(4), 10)
    y = np.where(sites < 2, sites, np.arange(40) % 2)

    study = study_of(table(40)[0], y, sites, repeats=3)

    assert study.sites().label_from_site.error == pytest.approx(0.25)


def test_a_pilot_that_is_nearly_all_one_site_does_not_claim_to_know_others():
    study = study_of(*table(48, shift=1.3), np.repeat(range(3), [44, 2, 2]))

    assert "little more than a guess" in study.summary()["headline"]
    assert study.sites().new.another_site.verdict == "cannot tell"


def test_sites_that_differ_cost_something_and_sites_that_are_alike_do_not(shifted):
    alike = study_of(*hospitals())

    def gap(study):
        return study.forecast(new_site=True).value - study.forecast().value

    assert 0 <= gap(alike) < 0.015
    assert gap(shifted) > 0.04
    assert shifted.sites().site_from_features.error < 0.2
    assert alike.sites().site_from_features.error > 0.65
    assert alike.sites().label_from_site.error > 0.45
    assert alike.sites().new.another_site.verdict != "more sites help"


def test_one_site_is_less_certain_than_the_mean_and_that_less_than_the_pilots_own(shifted):
    own, new = shifted.forecast(), shifted.sites().new

    assert new.forecast == shifted.forecast(new_site=True)
    assert new.single_site[0] <= new.forecast.low < new.forecast.high <= new.single_site[1]
    assert new.forecast.high - new.forecast.low > own.high - own.low


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("auc", lambda y, x: roc_auc_score(y, x)),
        ("balanced_error", lambda y, x: 1 - balanced_accuracy_score(y, x > 0)),
    ],
)
def test_each_sites_score_is_that_of_its_own_patients(metric, score):
    """Far from 0 on one feature, every model ranks and decides alike. One site has it reversed."""
    rng, sites, y = np.random.default_rng(0), np.repeat(range(8), 16), np.arange(128) % 2
    is_reversed = rng.random(128) < np.where(sites == 0, 0.6, 0.1)
    x = np.where(y ^ is_reversed, 1, -1) * rng.uniform(1, 1.1, 128)

    scores = study_of(x[:, None], y, sites).sites(metric=metric).new.scores

    expected = {str(it): score(y[sites == it], x[sites == it]) for it in range(8)}
    assert {it.site: it.value for it in scores} == pytest.approx(expected, abs=1e-4)


def test_more_sites_help_where_each_has_its_own_misleading_feature():
    sites = np.repeat(range(8), 20)
    X, y = table(160, 9, shift=0)
    X[:, 8] += 2.5 * y
    X[np.arange(160), sites] += 6 * (y - 0.5)

    gain = study_of(X, y, sites, classifiers="knn").sites().new.another_site

    assert gain.fewer_sites < gain.more_sites
    assert gain.gain > 0


def test_a_plan_for_new_sites_asks_for_more_patients():
    study = study_of(*hospitals(5, 16, shift=1, offset=0.7))
    target = study.assured(at=60)

    own, new = study.plan(target), study.plan(target, new_site=True)

    assert (own.new_site, new.new_site) == (False, True)
    assert own.training <= 60 < (new.training or np.inf)


@pytest.mark.parametrize("n_sites", [1, 2])
def test_with_fewer_than_three_sites_it_cannot_tell(n_sites):
    study = study_of(*hospitals(n_sites, 20))

    assert "cannot tell" in study.plan(0.2, new_site=True).reason
    assert study.plan(0.2, new_site=True).training is None
    with pytest.raises(gpucurve.InputError, match=r"cannot tell .* 3 sites"):
        study.forecast(new_site=True)
    assert ("cannot tell" in study.summary()["headline"]) == (n_sites == 2)


def test_masks_are_forecast_at_new_sites_with_a_threshold_from_the_others():
    X, y, patients = masks(18, 100, shift=3, between=0)
    is_brighter = patients < 6
    X[is_brighter, 0] += 3

    study = gpucurve.run(X, y, patients, sites=patients // 6, metric="dice", **PLAIN)

    scores = {it.site: it.value for it in study.sites().new.scores}
    assert scores["0"] < 0.5
    assert study.forecast(new_site=True).value < study.forecast().value


def test_sites_are_saved_and_reported(shifted, tmp_path, capsys):
    shifted.save(tmp_path)

    assert_same_study(gpucurve.load(tmp_path), shifted)
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("another site?", "site 3", "within each site", "The features predict the site"):
        assert words in page
    assert main(["forecast", str(tmp_path), "--new-site"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    new = shifted.forecast(new_site=True)
    assert f"at new sites is forecast to be {new.value:.1%}" in printed


def test_other_sites_make_another_study(tmp_path):
    X, y, sites = hospitals()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y, Hospital=sites)
    gpucurve.run(frame, output=tmp_path, **PLAIN)

    with pytest.raises(gpucurve.InputError, match="another study"):
        gpucurve.run(frame, site="none", output=tmp_path, **PLAIN)
