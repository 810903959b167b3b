"""How pair lists and score files say whether a comparison is genuine."""

LABEL_NAMES = (
    *("label", "genuine", "isgenuine", "mated", "ismated", "same", "issame", "target"),
    *("groundtruth", "truth", "ytrue", "class", "type", "match", "ismatch", "y"),
)
_GENUINE = ("1", "+1", "true", "yes", "genuine", "mated", "same", "match", "target", "client")
_IMPOSTOR = (
    *("0", "-1", "−1", "false", "no", "impostor", "imposter", "non-mated", "nonmated"),
    *("different", "non-match", "nonmatch", "mismatch", "nontarget", "non-target"),
)
IS_GENUINE = dict.fromkeys(_GENUINE, True) | dict.fromkeys(_IMPOSTOR, False)
IDLE_ZEROS = r"([.,]0+)?(e\+0+)?$"
"""What programs write after 1 and -1. A label is looked up without it, in lower case."""
