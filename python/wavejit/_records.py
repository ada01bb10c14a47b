"""The records of launches."""

import contextlib
import html
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, overload

from wavejit._errors import Error
from wavejit._library import COMMAND

if TYPE_CHECKING:
    import pandas

_SCHEMA = 1
_COSTS = ("instructions", "jit_instructions", "host_seconds", "compile_seconds", "cycles", "seconds")


def _objects(value: Any) -> Any:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _objects(item) for key, item in value.items()})
    return [_objects(item) for item in value] if isinstance(value, list) else value


class Dispatch:
    """The record of one launch. Each field of the JSON form is an attribute, as in `stalls.memory`."""

    kernel: str
    grid: list[int]
    group: list[int]
    waves: int
    instructions: int
    host_seconds: float
    timing: str
    #: These are None if the launch was not timed.
    cycles: int | None = None
    seconds: float | None = None
    bottleneck: str | None = None
    findings: Sequence[Any] = ()
    #: Why the launch did not finish.
    error: str | None = None

    def __init__(self, gpu: str, fields: dict[str, Any]) -> None:
        self.gpu = gpu
        self._fields = fields
        self._thread = threading.get_ident()
        vars(self).update(vars(_objects(fields)))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __repr__(self) -> str:
        time = "" if self.seconds is None else f", {self.seconds * 1e6:,.2f} us, {self.bottleneck}"
        return f"<Dispatch {self.kernel} on {self.gpu}: {self.instructions:,} instructions{time}>"


class Result(Sequence[Dispatch]):
    """Launches, in the order in which they ended. A notebook shows it as a report."""

    def __init__(self, dispatches: Sequence[Dispatch] = ()) -> None:
        self.dispatches = list(dispatches)

    def __len__(self) -> int:
        return len(self.dispatches)

    @overload
    def __getitem__(self, at: int) -> Dispatch: ...
    @overload
    def __getitem__(self, at: slice) -> "Result": ...
    def __getitem__(self, at: int | slice) -> "Dispatch | Result":
        return Result(self.dispatches[at]) if isinstance(at, slice) else self.dispatches[at]

    def __repr__(self) -> str:
        return f"<Result of {len(self)} launches, {self.seconds * 1e6:,.2f} us>"

    @property
    def seconds(self) -> float:
        """The simulated time of all the launches."""
        return sum(dispatch.seconds or 0.0 for dispatch in self)

    def to_dict(self) -> dict[str, Any]:
        """Returns the result record, as `wavejit run --json` writes it."""
        dispatches = [dispatch._fields for dispatch in self]
        return {
            "schema": _SCHEMA,
            "gpu": ",".join(dict.fromkeys(dispatch.gpu for dispatch in self)),
            "total": {cost: sum(fields.get(cost, 0) for fields in dispatches) for cost in _COSTS},
            "dispatches": dispatches,
        }

    def to_dataframe(self) -> "pandas.DataFrame":
        """Returns a row for each launch, with columns such as `stalls.memory`. It needs pandas."""
        import pandas

        return pandas.json_normalize([{"gpu": dispatch.gpu, **dispatch._fields} for dispatch in self])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the result record, which `wavejit report` reads."""
        Path(path).write_text(json.dumps(self.to_dict()) + "\n", encoding="utf-8")

    def to_html(self) -> str:
        """Returns the page that `wavejit report` makes."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "launches.json"))
            arguments = ["report", "launches.json", "-o", "report.html"]
            done = subprocess.run([COMMAND, *arguments], cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise Error(done.stderr.strip())
            return Path(folder, "report.html").read_text(encoding="utf-8")

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        page = html.escape(self.to_html())
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 800px; border: 0"></iframe>'


#: The results whose blocks are open.
collecting: list[Result] = []


@contextlib.contextmanager
def collect() -> Iterator[Result]:
    """Collects the launches that any thread makes, on any GPU, until the block ends."""
    result = Result()
    collecting.append(result)
    try:
        yield result
    finally:
        collecting.remove(result)
