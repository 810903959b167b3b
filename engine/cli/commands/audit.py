"""`antipode audit`: what templates leak."""

from engine.cli.experiment import FIT, ExperimentCommand
from engine.privacy.analyses import AUDIT

configure = ExperimentCommand(AUDIT, "Samples with the attribute.", FIT).configure
