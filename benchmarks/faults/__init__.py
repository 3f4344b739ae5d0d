"""The fault suite: each fault strikes real workers under load, and then every id is checked."""

from benchmarks.faults import broker, inputs, models, processes
from benchmarks.faults.run import Fault

FAULTS: dict[str, Fault] = {
    fault.__name__: fault for group in (broker, processes, models, inputs) for fault in group.FAULTS
}
