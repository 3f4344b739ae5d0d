"""Every fault by name, the slowest first."""

from benchmarks.faults import broker, inputs, models, processes, topics
from benchmarks.faults.run import Fault

FAULTS: dict[str, Fault] = {
    fault.__name__: fault for group in (broker, topics, processes, models, inputs) for fault in group.FAULTS
}
