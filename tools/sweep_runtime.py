"""Compare detection and the load rule with AMD's runtimes, on many more cases than CI does. Needs .ci/install."""

import subprocess
import sys

from environment import ROOT

if __name__ == "__main__":
    cases = sys.argv[1] if len(sys.argv) > 1 else "600"
    command = [sys.executable, "tools/test.py", "tests/vendors/amd/runtimes", "--no-skips", "-v", f"--cases={cases}"]
    sys.exit(subprocess.run(command, cwd=ROOT, timeout=7200).returncode)
