"""The flag on a labeler who submits untouched, on generated teams."""

import numpy as np
import pytest

from tests.support import teams


def team_of(rng, images=600):
    return teams.honest_team(rng, rng.binomial(3, 0.3, images))


@pytest.mark.parametrize("per_version", [1, 50, 10_000])
def test_honest_teams_are_seldom_flagged_however_often_one_looks(per_version):
    rng = np.random.default_rng(per_version)
    runs = [teams.honest_team(rng, teams.learning_model(rng, 1000)) for _ in range(100)]
    assert sum(teams.ever_flagged(team, 100, per_version) for team in runs) <= 2


@pytest.mark.parametrize("per_version", [1, 50, 10_000])
def test_a_quarter_submitted_untouched_is_flagged(per_version):
    rng = np.random.default_rng(1)
    team = teams.with_careless(rng, team_of(rng, 100), np.arange(100) % 4 == 0)
    assert teams.flagged(team, per_version=per_version) == [teams.CARELESS]


def test_neither_speed_nor_leniency_alone_is_flagged():
    rng = np.random.default_rng(2)
    labeler, made, seconds = team_of(rng)
    one = labeler == labeler[0]
    assert not teams.flagged((labeler, made, np.where(one, 1.0, seconds)))
    assert not teams.flagged((labeler, made * ~one, np.full(len(one), 20.0)))


def test_a_quick_labeler_beside_a_slow_and_strict_one_is_not_flagged():
    quick = np.arange(1000) % 2
    touched_up = (1 - quick) * (np.arange(1000) % 3 == 0)
    assert not teams.flagged((quick, touched_up, np.where(quick, 4.0, 15.0)))
    assert teams.flagged((quick, touched_up, np.where(quick, 1.9, 7.0))) == [1]


def test_a_later_and_better_version_is_not_held_against_its_labeler():
    late = np.arange(400) >= 200
    assert not teams.flagged((late.astype(int), (~late).astype(int), np.where(late, 2.0, 30.0)))


def test_earlier_care_hides_nothing():
    rng = np.random.default_rng(3)
    number = np.arange(3000)
    own = number % 3 == 0
    labeler, made, seconds = teams.with_careless(rng, team_of(rng, 3000), own & (number > 2750))
    team = np.where(own, teams.CARELESS, labeler), made, seconds
    assert teams.flagged(team, 2750) == []
    assert teams.flagged(team) == [teams.CARELESS]


def test_two_careless_labelers_do_not_hide_each_other():
    rng = np.random.default_rng(4)
    number = np.arange(600)
    labeler, made, seconds = teams.with_careless(rng, team_of(rng), number % 5 > 0)
    labeler[(number % 5 > 0) & (number % 2 == 0)] = 100
    assert teams.flagged((labeler, made, seconds)) == [teams.CARELESS, 100]
