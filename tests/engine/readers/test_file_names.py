from hypothesis import given
from hypothesis import strategies as st

from engine.core.progress import SILENT
from engine.readers.file_names import _match_ends

PATHS = st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=4).map("/".join), max_size=6)


@given(PATHS, PATHS)
def test_ends_match_as_a_search_of_all_pairs_finds(ours, theirs):
    def search(path):
        equal = [at for at, other in enumerate(theirs) if other == path]
        longer = [at for at, other in enumerate(theirs) if other.endswith(f"/{path}")]
        longest = max((one for one in theirs if path.endswith(f"/{one}")), key=len, default=None)
        return equal or longer or [at for at, other in enumerate(theirs) if other == longest]

    assert list(map(list, _match_ends(ours, theirs, SILENT))) == list(map(search, ours))
