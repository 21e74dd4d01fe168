"""What schemathesis cannot learn from a schema."""

from __future__ import annotations

import io
import re
import tarfile
from typing import Any

import schemathesis  # type: ignore[import-not-found]
from schemathesis.transport.serialization import Binary  # type: ignore[import-not-found]


def one_file_archive() -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("file"))
    return archive.getvalue()


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    if case.method.upper() == "DELETE" and case.path_parameters.get("name") == "the-fuzzer":
        # Every later answer would be 401.
        case.path_parameters["name"] = "somebody-else"
    if case.operation.label == "POST /api/v1/jobs" and isinstance(case.body, dict):
        if case.meta.generation.mode.is_positive:
            make_a_job_of(case.body)
        else:
            let_the_fault_show(case)
        # Otherwise schemathesis judges the changed form anew, and calls any with a file in it invalid.
        case._sync_validated_hashes()


def let_the_fault_show(case: Any) -> None:
    """A tree that is no archive gets every form refused, and a key that was used before gets every one accepted."""
    if isinstance(case.body.get("tree"), bytes | Binary):
        case.body["tree"] = one_file_archive()
    if re.fullmatch(r"[\t -~]{1,200}", str(case.headers.get("Idempotency-Key", ""))):
        del case.headers["Idempotency-Key"]


def make_a_job_of(form: dict[str, Any]) -> None:
    """Random bytes are no archive, and a kind of job takes only some parts and options."""
    form["tree"] = one_file_archive()
    form.pop("records", None)
    if isinstance(form.get("request"), dict) and form["request"].get("kind") == "audit":
        for name in ("patch", "test_patch", "holdout"):
            form.pop(name, None)
        options = form["request"].get("options", {})
        form["request"]["options"] = {name: options[name] for name in ("repeat", "timeout") if name in options}
    else:
        form.setdefault("patch", b"")


schemathesis.hook(before_call)
