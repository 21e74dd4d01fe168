"""Usage: api_fuzz.py PROGRAM SCHEMATHESIS SEED

Gives a server a real proof and a real audit, and then has schemathesis compare its answers with its OpenAPI document.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from served import Fixseal

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
SETTINGS = """
[dictionaries]
jobs.values = {jobs}
proofs.values = {proofs}
files.values = ["proof.json", "fix.patch", "logs/before-1.log", "logs", "../proof.json"]

[[operations]]
include-path-regex = "/jobs/"
parameters."path.id" = {{ dictionary = "jobs", probability = 0.8 }}

[[operations]]
include-path-regex = "/proofs/"
parameters."path.id" = {{ dictionary = "proofs", probability = 0.8 }}
parameters."query.name" = {{ dictionary = "files", probability = 0.5 }}

# Only an audit has these.
[[operations]]
include-path-regex = "/(records|report)$"
checks.ensure_resource_availability.enabled = false

# The document gives the vault's operations only as an object, and most objects are none of them.
[[operations]]
include-path = "/api/v1/vault"
checks.positive_data_acceptance.expected-statuses = ["2xx", "4xx"]
"""


def make_real_jobs(fixseal: Fixseal, token: str) -> str:
    """Gives the settings that tell schemathesis of their ids."""
    examples = shutil.copytree(EXAMPLES, fixseal.folder / "examples")
    with fixseal.serving() as url:
        prove: list[str | Path] = ["prove", "--patch", examples / "file-server/fix.patch", "--repeat", "1"]
        fixseal.run("-C", examples / "file-server/project", *prove, FIXSEAL_SERVER=url, FIXSEAL_TOKEN=token)
        fixseal.run("-C", examples / "invoices", "audit", FIXSEAL_SERVER=url, FIXSEAL_TOKEN=token)
        request = urllib.request.Request(f"{url}/api/v1/jobs", headers={"Authorization": f"Bearer {token}"})
        jobs = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["jobs"]
    assert [bool(job["proofs"]) for job in jobs] == [True, True], jobs
    proofs = [proof for job in jobs for proof in job["proofs"]]
    return SETTINGS.format(jobs=json.dumps([job["id"] for job in jobs]), proofs=json.dumps(proofs))


def main(fixseal: Fixseal, schemathesis: str, seed: str) -> int:
    token = fixseal.token("the-fuzzer", "admin")
    (fixseal.folder / "schemathesis.toml").write_text(make_real_jobs(fixseal, token))
    # With no engine, the images and commands that it makes up are never pulled or run.
    with fixseal.serving(DOCKER_HOST=f"unix://{fixseal.folder}/no-engine.sock") as url:
        command = [schemathesis, "run", f"{url}/api/v1/openapi.json", "--checks", "all", "--seed", seed]
        command += ["--header", f"Authorization: Bearer {token}", "--continue-on-failure"]
        hooks = {"SCHEMATHESIS_HOOKS": "api_hooks", "PYTHONPATH": str(HERE), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(command, cwd=fixseal.folder, env=fixseal.environment(**hooks), check=False).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Fixseal(Path(sys.argv[1]), Path(temporary)), sys.argv[2], sys.argv[3]))
