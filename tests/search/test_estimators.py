import numpy as np
import pytest
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import wann
from search import WannClassifier, WannRegressor
from tests.builders import mixed_table

SMALL = {"augmentation.num_rows": 1000, "augmentation.teacher_effort": 0.05}
BRIEF = {"generations": 2, "settings": {"evolution.population_size": 2} | SMALL}


NOT_EXPECTED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "batches and costs go by the number of rows"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::wann.DataWarning")
@parametrize_with_checks(
    [WannClassifier(**BRIEF), WannRegressor(**BRIEF)], expected_failed_checks=lambda _: NOT_EXPECTED
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_champion_is_a_network_that_works_without_the_estimator(tmp_path):
    iris = load_iris(as_frame=True)
    x, y = iris.data, iris.target_names[iris.target]
    classifier = WannClassifier(generations=5, max_connections=9).fit(x, y)
    assert classifier.score(x, y) > 0.9
    assert all(net.num_connections <= 9 for net in [classifier.network_, *classifier.front_])
    classifier.network_.save(tmp_path / "iris.json")
    labels = wann.predict_labels(wann.Network.load(tmp_path / "iris.json"), x[x.columns[::-1]])
    assert labels.tolist() == classifier.predict(x).tolist()


def test_hidden_neurons_are_kept_only_where_they_pay():
    x, curved = make_friedman1(800, n_features=6, noise=1, random_state=0)
    regressor = WannRegressor(generations=15).fit(x[:400], curved[:400])
    linear = LinearRegression().fit(x[:400], curved[:400])
    assert regressor.score(x[400:], curved[400:]) > linear.score(x[400:], curved[400:]) + 0.1

    straight = x[:100, 0] + np.random.default_rng(0).normal(0, 0.3, 100)
    free, fixed = {"training.direct_cost": 0, "training.hidden_cost": 0}, "own-data-fixed"
    for settings, has_hidden in ({"training.hidden_cost": 20}, False), (free, True):
        model = WannRegressor(
            15, config=fixed, settings=settings | {"evolution.linear_start": True}
        )
        assert bool(model.fit(x[:100], straight).network_.num_hidden) == has_hidden


def test_a_config_for_another_kind_of_task_is_refused():
    with pytest.raises(wann.InputError, match="swingup is not a search on one data set"):
        WannRegressor(config="swingup").fit([[0], [1]], [0.5, 1.5])


@pytest.mark.filterwarnings("ignore::wann.DataWarning")
def test_a_frame_with_text_and_sparse_rows():
    y = (x := mixed_table()).pop("label")
    settings = {"data.columns": {"income": "linear"}}
    classifier = WannClassifier(generations=3, settings=settings).fit(x, y)
    assert classifier.score(x, y) > 0.85
    assert not classifier.network_.preprocessing.columns[3].log
    assert wann.predict_labels(classifier.network_, x).tolist() == classifier.predict(x).tolist()
    sparse, is_red = OneHotEncoder().fit_transform(x[["colour"]]), x.colour == "red"
    assert WannClassifier(generations=3).fit(sparse, is_red).score(sparse, is_red) == 1


def test_heavy_rows_win_where_labels_conflict():
    x = np.tile(np.linspace(-1, 1, 50), 2)[:, None]
    y = np.append(x[:50, 0], -x[50:, 0])
    fitted = WannRegressor(generations=3).fit(x, y, sample_weight=[9] * 50 + [1] * 50)
    assert fitted.predict([[1]]) == pytest.approx(0.8, abs=0.1)


def test_the_time_limit_ends_the_search():
    endless = WannClassifier(generations=10**6, settings={"run.time_limit": 1e-6})
    assert endless.fit(*load_iris(return_X_y=True)).network_.metadata["generation"] == 1
