"""Where nvbandwidth would put each of a model's rates, from its source and not our tables."""

from dataclasses import replace
from statistics import mean

from tests.doubles.models import COPY_OVERHEAD_NS, MODELS, Cluster, cells_alone
from tests.nvbandwidth.readers import Matrix

# With the fixed cost of the kernel that chases pointers, in each batch of a millisecond.
NS_IN_US = 1000 * (1 + COPY_OVERHEAD_NS / 1e6)


def _on_engine(engine: str) -> list[str]:
    return [f"{name}_{engine}" for name in (
        "host_to_device_memcpy", "device_to_host_memcpy", "host_to_device_bidirectional_memcpy",
        "device_to_host_bidirectional_memcpy", *PAIR_TESTS, "all_to_host_memcpy",
        "all_to_host_bidirectional_memcpy", "host_to_all_memcpy",
        "host_to_all_bidirectional_memcpy", "all_to_one_write", "all_to_one_read",
        "one_to_all_write", "one_to_all_read")]


PAIR_TESTS = [f"device_to_device_{way}memcpy_{operation}"
              for way in ("", "bidirectional_") for operation in ("read", "write")]
# In the order of v0.8's indices.
SINGLE_NODE = [*_on_engine("ce"), *_on_engine("sm"), "host_device_latency_sm",
               "device_to_device_latency_sm", "device_local_copy"]
MULTINODE = [*(f"multinode_{name}_{engine}" for engine in ("ce", "sm") for name in PAIR_TESTS),
             *(f"multinode_device_to_device_{name}_sm" for name in (
                 "all_to_one_write", "all_from_one_read", "broadcast_one_to_all",
                 "broadcast_all_to_all")),
             "multinode_bisect_write_ce"]
# What v0.11 has more.
LATER_SINGLE_NODE = [*(f"{name}_tma" for name in PAIR_TESTS), "device_local_copy_sm",
                     "device_local_read_sm", "device_local_write_sm",
                     "device_to_device_latency_tma", "device_local_copy_tma",
                     "device_to_device_latency_counted"]
LATER_MULTINODE = [*(f"multinode_{name}_tma" for name in PAIR_TESTS),
                   "multinode_multicast_fabric_put_sm", "multinode_multicast_fabric_put_tma",
                   "multinode_multicast_reduce"]
FROM_V1 = ["host_to_device_memcpy_tma", "device_to_host_memcpy_tma", "device_local_read_tma"]


class Expected:
    """For a model with --distinct, and buffers small enough for a local copy to stay in L2."""

    def __init__(self, model: str, hosts: int, gpus_per_host: int, size: int) -> None:
        cached = replace(MODELS[model], local=MODELS[model].cached)
        cluster = Cluster(cached, hosts, gpus_per_host, distinct=True)
        self.count = hosts * gpus_per_host
        self.rates = {(operation, engine, src, dst): value * (NS_IN_US if unit == "us" else 1)
                      for src, dst, operation, engine, value, unit in cells_alone(cluster, size)}

    def _square(self, operation: str, engine: str, row_sends: bool) -> Matrix:
        gpus = range(self.count)
        return [[self.rates.get((operation, engine, row, column) if row_sends else
                                (operation, engine, column, row))
                 for column in gpus] for row in gpus]

    def _both_ways(self, name: str, operation: str, engine: str) -> list[Matrix]:
        # Only v0.8's multinode tests and its SM one list the row's own write first.
        row_sends = operation == "write" and (engine == "sm" or engine == "ce" and "multi" in name)
        first, second = (self._square(operation, engine, way) for way in (row_sends, not row_sends))
        return [first, second, [[a and b and a + b for a, b in zip(*rows)]
                                for rows in zip(first, second)]]

    def _own(self, operation: str, engine: str) -> list[float]:
        return [self.rates[operation, engine, gpu, gpu] for gpu in range(self.count)]

    def _totals(self, operation: str, engine: str, inbound: bool) -> list[float]:
        """The double shares a GPU's port equally in time among its flows."""
        return [mean(rate for rate in row if rate)
                for row in self._square(operation, engine, row_sends=not inbound)]

    def _row(self, name: str, operation: str, engine: str) -> list[float]:
        if name == "host_device_latency_sm":
            return self._own("host_latency", engine)
        if "host" in name:
            way = "host_to_device" if name.startswith("host") else "device_to_host"
            return self._own(way, engine)
        if "local_copy" in name:
            return self._own("local", engine)
        if "local" in name:
            return self._own(f"local_{operation}", engine)
        if "broadcast_one_to_all" in name:
            return self._own("multicast_write", engine)
        if "broadcast_all_to_all" in name:
            return [mean(self._own("multicast_write", engine))]
        if "multicast" in name:
            return self._own("multicast_write" if "put" in name else "multicast_read", engine)[:1]
        inbound = "all_to_one_write" in name or "one_to_all_read" in name
        return self._totals(operation, engine, inbound)

    def matrices(self, name: str) -> list[Matrix]:
        # testcases_sm.cpp gives these two PREFER_SRC_CONTEXT, so the data's source pushes.
        pushes = name in ("all_to_one_read_sm", "one_to_all_read_sm")
        operation = "read" if "_read_" in name and not pushes else "write"
        engine = {"copy": "ce", "reduce": "sm"}.get(last := name.rsplit("_")[-1], last)
        if "device_to_device_bidirectional" in name:
            return self._both_ways(name, operation, engine)
        if "device_to_device_memcpy" in name:
            return [self._square(operation, engine, row_sends=operation == "write")]
        if "device_to_device_latency" in name:
            return [self._square("latency", engine, row_sends=False)]
        if "bisect" in name:
            # The row "i->j" is the copy from j to i.
            return [[[self.rates["write", engine, (row + self.count // 2) % self.count, row]]
                     for row in range(self.count)]]
        return [[list(self._row(name, operation, engine))]]

    def worst_error(self, name: str, printed: list[Matrix]) -> float:
        """In percent. Infinite if the shape differs, or N/A stands elsewhere."""
        def cells(squares: list[Matrix]) -> dict[tuple[int, int, int], float]:
            return {(square, row, column): value for square, rows in enumerate(squares)
                    for row, values in enumerate(rows) for column, value in enumerate(values)
                    if value is not None}

        true, found = cells(self.matrices(name)), cells(printed)
        if true.keys() != found.keys():
            return float("inf")
        return max(100 * abs(found[place] / true[place] - 1) for place in true)
