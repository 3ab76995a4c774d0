"""One campaign, in one model scope."""

import random
import time
from collections import Counter
from contextlib import closing

from tests.campaign.fleet import Fleet
from tests.campaign.load import PARTITIONS, Load

SCOPES = {
    "partition": [],
    "key": [
        "--set",
        "scope.per=key",
        "--set",
        "scope.max_models=12",
        "--set",
        "scope.expire_after=300",
    ],
}
OUTPUTS = ("assignments", "events", "dead-letters")
FAULTS = ["kill", "freeze", "rolling_restart", "join_or_leave", "kill_during_restore"]
FAULTS += ["registry_outage", "poison", "compact", "broker_restart"]


def campaign(site, gateway, broker, scope, faults, seed, module="worker", say=lambda _: None):
    """Raises AssertionError unless the output is an undisturbed run's. Returns the counts."""
    chance = random.Random(seed)
    flags = ["--registry", gateway.url, "--features", "x,y", *SCOPES[scope]]
    site.create(PARTITIONS)
    load = Load(site, gateway, seed)

    def registry_outage():
        gateway.outage, gateway.refused = chance.choice([0, 404, 500, 503]), 0
        load.evolve()
        while gateway.refused < 4:
            time.sleep(0.1)
        gateway.outage = None

    def broker_restart():
        broker.stop()
        time.sleep(chance.uniform(0, 12))
        broker.start()

    others = {
        "registry_outage": registry_outage,
        "broker_restart": broker_restart,
        "poison": load.poison,
    }
    with closing(Fleet(site, flags, module, chance)) as fleet:
        with load:
            fleet.start(), fleet.start()
            fleet.wait_for_flow()
            for number, fault in enumerate(faults, 1):
                say(f"{scope} {number}/{len(faults)}: {fault}")
                time.sleep(chance.uniform(0, 0.3))
                (others.get(fault) or getattr(fleet, fault))()
                if chance.random() < 0.6:  # otherwise the next falls into this one's recovery
                    fleet.wait_for_flow()
        fleet.wait_for_flow()
    site.run(*flags)  # waits out any transaction that is still open
    calm = f"{site.name}-calm"
    site.run(*flags, "--name", calm)
    counts = Counter(faults) + Counter(workers=fleet.started, sent=load.sent)
    for output in OUTPUTS:
        for partition in range(PARTITIONS):
            found, wanted = (
                _contents(site, f"{name}.{output}", partition) for name in (site.name, calm)
            )
            assert len(found) == len(wanted), (
                f"{output} {partition}: {len(found)}, not {len(wanted)}"
            )
            differs = next((at for at, each in enumerate(found) if each != wanted[at]), None)
            assert differs is None, f"{output} {partition} differs from record {differs} on"
            counts[output] += len(found)
    assert (
        load.sent - counts["assignments"] - counts["dead-letters"] == counts["poison"]
    )  # tombstones
    return counts


def _contents(site, topic, partition):
    return [(each.key(), each.value(), each.headers()) for each in site.messages(topic, partition)]
