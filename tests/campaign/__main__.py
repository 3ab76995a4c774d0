"""The whole fault campaign: python -m tests.campaign [--seed N] [--faults N] [--sabotage]."""

import argparse
import random
import tempfile
from pathlib import Path

from tests.broker import SETTINGS
from tests.broker.jars import JarBroker
from tests.campaign.run import FAULTS, SCOPES, campaign
from tests.registry import Gateway, running_registry
from tests.site import Site

_WEIGHTS = dict.fromkeys(FAULTS, 2) | {"kill": 4, "freeze": 4, "compact": 1, "broker_restart": 1}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--faults", type=int, default=55, help="in each scope")
parser.add_argument("--scope", choices=SCOPES, help="only this one")
parser.add_argument("--sabotage", action="store_true", help="without a safeguard; it must fail")
given = parser.parse_args()
folder, broker = Path(tempfile.mkdtemp(prefix="campaign-")), JarBroker(SETTINGS)
print(f"The workers' logs go to {folder}")
with broker as brokers, running_registry() as url, Gateway(url) as gateway:
    for scope in [given.scope] if given.scope else SCOPES:
        chance, count = random.Random(f"{given.seed}{scope}"), given.faults
        rounds = [fault for fault, weight in _WEIGHTS.items() for _ in range(weight)]
        faults = [fault for _ in range(count) for fault in chance.sample(rounds, len(rounds))][
            :count
        ]
        module = "tests.campaign.sabotaged" if given.sabotage else "worker"
        with Site(brokers, folder) as site:
            counts = campaign(site, gateway, broker, scope, faults, given.seed, module, print)
        print(f"{scope}: equal to an undisturbed run. {dict(counts)}", flush=True)
