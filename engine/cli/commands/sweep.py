"""`antipode sweep`: what template length and bin count cost in accuracy."""

from engine.cli.experiment import FIT, ExperimentCommand
from engine.templates.analyses import SWEEP

configure = ExperimentCommand(SWEEP, "Samples with identities.", FIT).configure
