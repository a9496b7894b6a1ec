from contextlib import ExitStack, suppress

import pytest

from headstart.errors import UnavailableError
from headstart.gateway.lanes import LANES, OpenCalls


@pytest.mark.parametrize("lane", sorted(set(LANES.values())))
def test_twenty_hanging_backends_leave_a_thread_for_another_project(lane):
    calls = OpenCalls()
    with ExitStack() as hanging:
        for project in range(20):
            with suppress(UnavailableError):
                while True:
                    hanging.enter_context(calls.one_more(lane, project))
        assert calls.count(lane, 0) == lane.threads // 5
        with calls.one_more(lane, 99):
            assert calls.count(lane, 99) == 1
    assert calls.count(lane, 0) == 0
