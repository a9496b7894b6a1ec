from contextlib import ExitStack, suppress

import pytest

from headstart.errors import UnavailableError
from headstart.gateway.lanes import LANES, lane_shares


@pytest.mark.parametrize("lane", sorted(set(LANES.values())))
def test_twenty_hanging_backends_leave_a_thread_for_another_project(lane):
    calls = lane_shares()[lane]
    with ExitStack() as hanging:
        for project in range(20):
            with suppress(UnavailableError):
                while True:
                    hanging.enter_context(calls.one_more(project))
        assert calls.held[0] == lane.threads // 5
        with calls.one_more(99):
            assert calls.held[99] == 1
    assert calls.held[0] == 0
