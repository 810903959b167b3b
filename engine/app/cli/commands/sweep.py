"""`antipode sweep`: what template length and bin count cost in accuracy."""

from engine.app.analyses import SWEEP
from engine.app.cli.experiment import FIT, ExperimentCommand

configure = ExperimentCommand(SWEEP, "Samples with identities.", FIT).configure
