"""Checks that each example gives exactly the errors and warnings that its `# expect:` line names."""

import json
import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "manifests" / "examples"


def main() -> int:
    command = [str(Path(sys.executable).with_name("kube-headroom")), "lint", "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True, cwd=EXAMPLES).stdout)
    failing = [finding for finding in report["findings"] if finding["severity"] != "note"]
    manifests = sorted(EXAMPLES.rglob("*.yaml"))
    wrong = 0
    for path in manifests:
        expected = set(" ".join(re.findall(r"^# expect: (.*)", path.read_text(), re.M)).split())
        found = {finding["rule"] for finding in failing if (EXAMPLES / finding["file"]).resolve() == path}
        if found != expected or bool(expected) != ("hazardous" in path.relative_to(EXAMPLES).parts):
            wrong += 1
            print(f"{path.relative_to(EXAMPLES)}: expected {sorted(expected)}, found {sorted(found)}")
    print(f"{len(manifests) - wrong} of {len(manifests)} examples show as intended.")
    return 1 if wrong or not manifests else 0


if __name__ == "__main__":
    sys.exit(main())
