from tests.support.soak import Soak


def test_a_short_soak_with_each_kind_of_fault_loses_nothing(tmp_path):
    """`python -m benchmarks.soak` runs the long one, and times the predictions."""
    with Soak(tmp_path, projects=2, seed=1) as soak:
        outcome = soak.run(seconds=0.3)
    assert (outcome.wrong_reports, outcome.lost_alerts, outcome.failed_predictions) == ([], [], [])
    assert outcome.alerts >= 2
    assert outcome.predict_seconds
