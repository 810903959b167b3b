"""`antipode tradeoff`: error rate against leakage, for several protection schemes."""

from engine.app.analyses import TRADEOFF
from engine.app.cli.experiment import FIT, ExperimentCommand

configure = ExperimentCommand(TRADEOFF, "Samples with identities and the attribute.", FIT).configure
