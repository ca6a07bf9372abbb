"""Faults planted at random from a seed, each with the finding that it should give."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from tests.cluster.network import Layout
from tests.harness import Finding

KINDS = ("sender", "receiver", "pair", "host")


@dataclass(frozen=True)
class Slowdown:
    """`other` is a pair's receiving host."""

    kind: str
    host: int
    other: int

    def finding(self, per_host: int) -> Finding:
        """With several endpoints on a host, all but a `host` fault are on the first of them."""
        first = self.host * per_host
        if self.kind == "pair":
            return Finding("slow", "link", "tx", (first, self.other * per_host))
        if self.kind == "host":
            return Finding("slow", "host" if per_host > 1 else "endpoint", "both",
                           tuple(range(first, first + per_host)))
        return Finding("slow", "endpoint", "tx" if self.kind == "sender" else "rx", (first,))


def plant(seed: int, kinds: Sequence[str], hosts: int) -> list[Slowdown]:
    """No two share a host, so that neither hides the other."""
    places = random.Random(seed).sample(range(hosts), 2 * len(kinds))
    return [Slowdown(kind, *places[2 * i:2 * i + 2]) for i, kind in enumerate(kinds)]


def findings_of(faults: Sequence[Slowdown], per_host: int = 1) -> list[Finding]:
    return sorted(fault.finding(per_host) for fault in faults)


def on_cluster(faults: Sequence[Slowdown], hosts: int, share: float = 0.5,
               rate: float = Layout.rate) -> Layout:
    def rates(*kinds: str) -> list[float]:
        slow = {fault.host for fault in faults if fault.kind in kinds}
        return [rate * (share if host in slow else 1) for host in range(hosts)]

    return Layout(hosts=hosts, rate=rate, send_rates=rates("sender", "host"),
                  receive_rates=rates("receiver", "host"),
                  slow_pairs=[(fault.host, fault.other, rate * share)
                              for fault in faults if fault.kind == "pair"])


def on_rack(faults: Sequence[Slowdown], hosts: int, per_host: int, share: float = 0.5) -> str:
    """The double's nvl72 model, as on_double() takes it."""
    specs = []
    for fault in faults:
        first = fault.host * per_host
        if fault.kind == "pair":
            specs.append(f"slow-link:{first}:{fault.other * per_host}")
        elif fault.kind == "host":
            specs += [f"slow-{side}:{gpu}" for gpu in range(first, first + per_host)
                      for side in ("sender", "receiver")]
        else:
            specs.append(f"slow-{fault.kind}:{first}")
    return f"nvl72 --hosts {hosts} --gpus {per_host} " + " ".join(
        f"--fault {spec}:{share}" for spec in specs)
