"""`antipode identification`: closed-set and open-set search accuracy."""

from engine.cli.experiment import FIT, ExperimentCommand
from engine.verification.analyses import IDENTIFICATION

_PROBES = {"probes": "Search with these, and enroll all of DATA. Default: DATA's other samples."}
configure = ExperimentCommand(IDENTIFICATION, "The people to enroll.", FIT | _PROBES).configure
