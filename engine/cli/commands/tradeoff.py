"""`antipode tradeoff`: error rate against leakage, for several protection schemes."""

from engine.cli.experiment import FIT, ExperimentCommand
from engine.privacy.analyses import TRADEOFF

configure = ExperimentCommand(TRADEOFF, "Samples with identities and the attribute.", FIT).configure
