from headstart.alerts.trend_changes import trend_change
from headstart.analysis.trend import Trend


def alerts_for(*looks):
    """Each look is (session, state, images, the image at which the state began)."""
    announced, found = {}, []
    for session, state, images, since in looks:
        changed, change = trend_change(
            announced, session, Trend(state, images, 0.5, since_image=since), "image"
        )
        announced |= changed
        found += [change.type] if change else []
    return found


def test_each_state_is_announced_once_and_so_is_its_end():
    assert alerts_for(
        (1, "too_early", 100, 0),
        (1, "stalled", 500, 500),
        (1, "stalled", 600, 500),
        (1, "improving", 700, 700),
        (1, "plateau", 2000, 2000),
        (1, "plateau", 2500, 2000),
        (1, "regressed", 2600, 2600),
        (1, "improving", 2700, 2700),
    ) == ["stall", "stall_ended", "plateau", "regression", "regression_ended"]


def test_a_first_look_gives_only_the_present_state():
    assert alerts_for((3, "plateau", 9000, 2000)) == ["plateau"]
    assert alerts_for((3, "improving", 9000, 8000)) == []


def test_a_late_or_edited_image_does_not_make_an_alert_flap():
    wobble = [(1, "plateau", 2000, 2000), (1, "improving", 2001, 300), (1, "plateau", 2025, 2025)]
    assert alerts_for((1, "improving", 900, 300), *wobble) == ["plateau"]
    assert alerts_for(wobble[0], (1, "improving", 2300, 300)) == ["plateau", "plateau_ended"]


def test_a_new_session_ends_a_plateau_once_even_when_runs_interleave():
    old, new = (1, "plateau", 2000, 2000), (2, "too_early", 10, 0)
    assert alerts_for(old, new, old, new, old) == ["plateau", "plateau_ended"]


def test_an_order_that_hides_the_trend_ends_nothing():
    hidden = [
        (1, "regressed", 900, 900),
        (1, "cannot_tell", 1500, 1200),
        (1, "too_early", 2000, 1900),
    ]
    assert alerts_for(*hidden) == ["regression"]
    assert alerts_for(*hidden, (1, "improving", 2200, 2200)) == ["regression", "regression_ended"]


def test_a_fixed_model_raises_no_alert_but_ends_a_plateau():
    assert alerts_for((1, "too_early", 100, 0), (1, "fixed_model", 300, 300)) == []
    stops = (1, "plateau", 2000, 2000), (1, "fixed_model", 2300, 2300)
    assert alerts_for(*stops) == ["plateau", "plateau_ended"]
