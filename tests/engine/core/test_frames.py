import subprocess
import sys
from pathlib import Path

import pytest

# On Windows, with polars imported plainly, the third thread ends the process.
PROGRAM = """
import sys, threading, time
from pathlib import Path

def read():
    from engine.readers.tables.text_tables import read_rows
    print(len(read_rows(Path(sys.argv[1]))))

for _ in range(10):
    thread = threading.Thread(target=read)
    thread.start()
    thread.join()
    time.sleep(0.05)
"""


@pytest.mark.slow
def test_tables_are_read_after_the_first_readers_thread_has_ended(tmp_path):
    (tmp_path / "a.csv").write_text("Ada,0.5\n" * 300)
    command = [sys.executable, "-c", PROGRAM, tmp_path / "a.csv"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[3]).split() == [b"300"] * 10
