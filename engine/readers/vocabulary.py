"""The names that people give their columns, arrays and files, and their words for labels."""

import re
from collections.abc import Sequence
from pathlib import Path

# Names that mean a person and nothing else, then those that may also number the rows.
PERSON_NAMES = (
    *("identity", "identities", "identityid", "subjectid", "subject", "personid", "person"),
    *("personname", "subjectname", "people", "pid", "userid", "clientid", "participant"),
    *("participantid", "proband", "versuchsperson", "teilnehmer", "identität"),
)
IDENTITY_NAMES = (*PERSON_NAMES, "label", "y", "id", "name", "classid", "class", "target", "user")
FILE_NAMES = (
    *("filename", "fname", "file", "filepath", "path", "image", "imagename", "imagepath"),
    *("imageid", "imagefile", "img", "imgname", "imgpath", "photo", "sampleid"),
    *("datei", "dateiname", "bild"),
)
FEATURE_NAMES = (
    *("embedding", "emb", "embed", "feature", "feat", "fea", "vector", "vec", "x", "encoding"),
    *("descriptor", "representation", "rep"),
)
ATTRIBUTE_NAMES = (
    *("gender", "sex", "age", "agegroup", "ethnicity", "race", "skintone", "group", "region"),
    *("glasses", "expression", "emotion", "pose", "yaw", "pitch", "roll", "quality", "detscore"),
    *("score", "confidence", "faceconfidence", "session", "camera", "year", "fold", "split"),
    *("norm", "timestamp", "geschlecht", "alter", "partition"),
)
# With a person's name, these name a photo, as in LFW.
PHOTO_NUMBER_NAMES = ("imagenum", "imagenumber", "imageno", "imgnum", "photonum", "photonumber")
INDEX_NAMES = ("index", "idx", "row", "rowid", "no", "nr")
# deepface stores these beside each embedding.
BOOKKEEPING_NAMES = ("hash", *(f"target{side}" for side in "xywh"))
PART_NAMES = ("train", "test", "val", "valid", "dev", "eval", "gallery", "probe", "query", "all")
COLUMN_NAMES = (*IDENTITY_NAMES, *FILE_NAMES, *FEATURE_NAMES, *ATTRIBUTE_NAMES, *INDEX_NAMES)
GENDERS = frozenset(
    ("m", "f", "male", "female", "man", "woman", "men", "women", "w", "männlich", "weiblich")
)
_KNOWN = frozenset((*COLUMN_NAMES, *BOOKKEEPING_NAMES))
HEADER_NAMES = (*_KNOWN, *(f"{name}s" for name in _KNOWN))
_LABELS_FILE_WORDS = frozenset(("attr", "attrs", "attribute", "attributes", "meta", "metadata"))
_OCCASION = re.compile(
    r"(19[5-9]|20[0-3])\d(-[01]\d(-[0-3]\d)?)?|(.*-)?(train|test|val|gallery|probe)"
    r"|(.*-)?(session|day|epoch|ckpt|checkpoint|snapshot|step|iter|run|fold|batch|shard|chunk|part)"
    r"-?\d+k?(-.*)?"
)
_AUTOMATIC = re.compile(
    r"(?i)|\d+( \(\d+\))?|(arr_|unnamed: |column ?_?|v|var)\d+|__index_level_\d+__"
)

# In score files and pair lists: the column that says whether a pair is genuine, and its values.
PAIR_LABEL_NAMES = (
    *("label", "genuine", "isgenuine", "mated", "ismated", "same", "issame", "target"),
    *("groundtruth", "truth", "ytrue", "class", "type", "match", "ismatch", "y"),
)
_GENUINE = ("1", "+1", "true", "yes", "genuine", "mated", "same", "match", "target", "client")
_IMPOSTOR = (
    *("0", "-1", "−1", "false", "no", "impostor", "imposter", "non-mated", "nonmated"),
    *("different", "non-match", "nonmatch", "mismatch", "nontarget", "non-target"),
)
IS_GENUINE = dict.fromkeys(_GENUINE, True) | dict.fromkeys(_IMPOSTOR, False)
TRAILING_ZEROS = r"([.,]0+)?(e\+0+)?$"
"""What programs write after 1 and -1. A label is looked up without it, in lower case."""


def plain_name(title: str) -> str:
    """A column's name without case, spaces or punctuation: "Subject ID" gives "subjectid"."""
    return re.sub(r"[\W_]+", "", title.casefold())


def meaning(name: str) -> str:
    """The known name that a name stands for, or "": "data/train_Labels" gives "label"."""
    parts = [word for word in words(name.rpartition("/")[2]) if word not in PART_NAMES]
    return _known("".join(parts))


def part_of(name: str) -> tuple[str, ...]:
    """Which of a file's sets an array belongs to: "lfw/X_train" gives ("lfw", "train")."""
    *groups, last = name.split("/")
    return (*groups, *(word for word in words(last) if word in PART_NAMES))


def words(name: str) -> list[str]:
    return [plain_name(word) for word in re.split(r"[\W_]+", name) if word]


def meanings(file_stem: str) -> list[str]:
    """The known names among the words of a file's name."""
    return [known for word in words(file_stem) if (known := _known(word))]


def named_like(file: Path, names: Sequence[str]) -> bool:
    """Whether a word of the file's name stands for one of `names`."""
    return any(meaning in names for meaning in meanings(file.stem))


def named_like_labels(file: Path) -> bool:
    return named_like(file, (*IDENTITY_NAMES, *ATTRIBUTE_NAMES)) or named_like_metadata(file)


def named_like_metadata(file: Path) -> bool:
    """Whether the file is called as tables of many labels are: list_attr.txt, identity_meta.csv."""
    described = not _LABELS_FILE_WORDS.isdisjoint(words(file.stem))
    return described and not named_like(file, FEATURE_NAMES)


def name_occasions(folders: Sequence[str]) -> bool:
    """Whether all these are called as dates, sessions, checkpoints or parts of a set are."""
    names = ("-".join(words(folder.rpartition("/")[2])) for folder in folders)
    return bool(folders) and all(map(_OCCASION.fullmatch, names))


def other_words(file_stem: str) -> list[str]:
    """The words of a file's name that are no known names: "train_ids" gives ["train"]."""
    return [word for word in words(file_stem) if not _known(word)]


def is_automatic(name: str) -> bool:
    """Whether a program made the name up, so that it says nothing of the content."""
    return _AUTOMATIC.fullmatch(name) is not None


def _known(word: str) -> str:
    return next((form for form in (word, word.removesuffix("s")) if form in _KNOWN), "")
