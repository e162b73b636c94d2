"""This module keeps the released `Record`, which was a run's record and its supervisor in one."""

from orchestrator.dispatch.services import Services
from orchestrator.flow.record import RunRecord
from orchestrator.flow.supervisor import RunSupervisor
from orchestrator.records.run import Run


class Record(RunRecord, RunSupervisor):
    def __init__(self, services: Services, run: Run) -> None:
        RunRecord.__init__(self, services, run)
        RunSupervisor.__init__(self, services, self)
