import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent.parent / "core" / "released" / "programs_0_1_0.py"


def test_the_documented_programs_of_0_1_0_still_work(tmp_path):
    done = subprocess.run(
        [sys.executable, PROGRAMS], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
