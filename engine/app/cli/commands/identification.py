"""`antipode identification`: closed-set and open-set search accuracy."""

from engine.app.analyses import IDENTIFICATION
from engine.app.cli.experiment import FIT, ExperimentCommand

_PROBES = {"probes": "Search with these, and enroll all of DATA. Default: DATA's other samples."}
configure = ExperimentCommand(IDENTIFICATION, "The people to enroll.", FIT | _PROBES).configure
