"""`antipode audit`: what templates leak."""

from engine.app.analyses import AUDIT
from engine.app.cli.experiment import FIT, ExperimentCommand

configure = ExperimentCommand(AUDIT, "Samples with the attribute.", FIT).configure
