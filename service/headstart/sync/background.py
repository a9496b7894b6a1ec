"""Starts the background loops. A feature that needs one adds a line here."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from headstart.alerts.channels import configured_channels
from headstart.alerts.delivery import ChannelSender
from headstart.core.pool import ProjectPool
from headstart.core.service import Service
from headstart.evalset.background import LOOK_SECONDS, review_sets, start_eval_scoring
from headstart.gateway.relay import REFRESH_SECONDS, Relay
from headstart.routing import accepting
from headstart.routing.next_keeper import start_next_keeper
from headstart.sync.clock import ClockWatch
from headstart.sync.queue import start_dispatcher
from headstart.sync.revival import revive_webhooks

LONGEST_STATEMENT_SECONDS = 60  # of the service. A command, such as `restore`, may need longer
MOST_ACCEPTS = 8  # projects at once
MOST_PROBES = 64  # at once, where backends hang


def start_background(service: Service) -> Callable[[], None]:
    """Starts the loops of every web and worker process. Returns what wakes the dispatcher."""
    service.database.longest_statement = LONGEST_STATEMENT_SECONDS
    service.mark_running()
    dispatcher = start_dispatcher(service)
    for channel in configured_channels(service.environment):
        service.start_loop(f"alerts to {channel.name}", ChannelSender(service, channel).deliver, 1)
    service.start_loop("eval-alerts", partial(review_sets, service, {}), LOOK_SECONDS)
    start_eval_scoring(service)
    start_next_keeper(service)
    accepts = ProjectPool(service, "accept", partial(accepting.run_stored, service), MOST_ACCEPTS)
    accepts.submit_regularly("accept-jobs", partial(accepting.waiting_projects, service), 1)
    service.start_loop("clock", ClockWatch(service).check, 1)
    pause = service.environment.sweep_seconds
    service.start_loop("webhook-revival", partial(revive_webhooks, service), pause)
    return dispatcher.wake


def start_gateway(service: Service, relay: Relay) -> None:
    """Starts the loops of a web process: apart, so that a writer's lock holds up no new rule."""
    refresh = partial(relay.refresh, service.database)
    store = partial(relay.journal.store, service.database)
    with suppress(OSError):  # from saving the rules' copy, which the loop tries again
        refresh()
    meanwhile = "The gateway goes by the rules that it last read."
    service.start_loop("gateway-rules", refresh, REFRESH_SECONDS, meanwhile)
    service.start_loop("gateway-journal", store, REFRESH_SECONDS, "Predictions wait on disk.")
    if service.environment.probe_seconds:
        probes = ProjectPool(service, "gateway-probe", partial(relay.probe, service), MOST_PROBES)
        probes.submit_regularly("gateway-probes", relay.probes_due, REFRESH_SECONDS)
