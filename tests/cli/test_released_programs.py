import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent.parent / "core" / "released"


@pytest.mark.parametrize("programs", ["programs_0_1_0.py", "programs_0_2_0.py"])
def test_the_documented_programs_of_a_release_still_work(programs, tmp_path):
    done = subprocess.run(
        [sys.executable, RELEASED / programs], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
