"""A run over many files: in parallel, past bad ones, and resumable."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from itlrs.sonar import contact_list
from itlrs.sonar.findings import SHOWN, Findings
from itlrs.sonar.opening import open_scene
from itlrs.sonar.recognizer import Recognizer
from itlrs.sonar.report import write_report
from itlrs.sonar.writing import replacing

#: Where, within the output folder, each finished file's findings wait for a rerun.
STORE = ".finished"
#: With fewer bytes than this for each core, starting processes costs more than threads lose.
PROCESS_BYTES = 20_000_000


@dataclass(frozen=True)
class Outcome:
    n_contacts: int
    n_files: int
    #: How many of them an earlier run had finished.
    n_resumed: int
    notes: list[str]
    errors: list[str]


def survey(
    files: Sequence[Path],
    folder: Path,
    recognizer: Recognizer,
    *,
    all: bool = False,
    n_jobs: int = -1,
    on_cluster: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Outcome:
    """Writes ``contacts.csv``, ``contacts.geojson`` and ``report.html`` to `folder`.

    With `on_cluster`, every file goes to the joblib backend in force.
    """
    _refuse_if_marked(folder)
    (folder / STORE).mkdir(parents=True, exist_ok=True)
    settings = joblib.hash(
        (version("itlrs"), recognizer.model(), recognizer.object_size, all, options)
    )
    jobs = [_Job.of(file, folder, settings) for file in files]
    contacts = {job: found.contacts for job in jobs if (found := job.stored())}
    waiting, n_resumed, errors = [job for job in jobs if job not in contacts], len(contacts), {}

    work = partial(_examined, recognizer, all, options)
    total = sum(job.size for job in waiting)
    hidden = None if verbose else True  # None leaves it to whether there is a terminal
    with tqdm(total=total, unit="B", unit_scale=True, disable=hidden, leave=False) as bar:
        for job, result in _results(work, waiting, n_jobs, on_cluster, bar.update):
            if isinstance(result, str):
                errors[job] = result
            else:
                result.store(job.store, job.key)
                contacts[job] = result.contacts

    done = [job for job in jobs if job in contacts]
    failures = [errors[job] for job in jobs if job in errors]
    if not done:
        return Outcome(0, 0, 0, [], failures)
    owners = np.repeat(np.arange(len(done)), [len(contacts[job]) for job in done])
    table = np.concatenate([contacts.pop(job) for job in done])
    order = np.argsort(-table["score"], kind="stable")

    def rows() -> Iterator[tuple[Path, tuple[Any, ...]]]:
        for some in np.array_split(order, 1 + len(order) // 4096):
            names = (done[owner].file for owner in owners[some])
            yield from zip(names, contact_list.records(table[some]), strict=True)

    shown = np.bincount(owners[order[:SHOWN]], minlength=len(done))
    lines = ((job.file, job.finished(), int(n)) for job, n in zip(done, shown, strict=True))
    for stale in *folder.glob(".*.partial"), *(folder / STORE).glob(".*.partial"):
        stale.unlink(missing_ok=True)
    # All three are complete before the first takes its place.
    with ExitStack() as stack:
        csv, geojson, page = (
            stack.enter_context(replacing(folder / name))
            for name in ("contacts.csv", "contacts.geojson", "report.html")
        )
        contact_list.write_csv(csv, rows())
        contact_list.write_geojson(geojson, rows())
        notes = write_report(page, lines, len(done), len(table), recognizer, failures)
        _refuse_if_marked(folder)  # it may have been marked during a long run
    return Outcome(len(table), len(done), n_resumed, notes, failures)


def _refuse_if_marked(folder: Path) -> None:
    path = folder / "contacts.csv"
    if path.exists() and not contact_list.is_untouched(path):
        raise ValueError(
            f"{path} has been marked or edited, and is left as it is; rename it, or write to "
            "another folder"
        )


@dataclass(frozen=True)
class _Job:
    file: Path
    size: int
    store: Path
    #: It changes with the file and with the settings.
    key: str

    @classmethod
    def of(cls, file: Path, folder: Path, settings: str) -> "_Job":
        name = hashlib.sha256(bytes(file)).hexdigest()[:32]
        try:
            status = file.stat()
            size, stamp = status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"
        except OSError:  # opening it will say why
            size, stamp = 0, ""
        return cls(file, size, folder / STORE / f"{name}.npz", f"{settings} {size} {stamp}")

    def stored(self) -> Findings | None:
        return Findings.stored(self.store, self.key)

    def finished(self) -> Findings:
        if (findings := self.stored()) is None:
            raise ValueError(f"{self.store} has changed; is another run writing to this folder?")
        return findings


def _examined(
    recognizer: Recognizer,
    all: bool,
    options: dict[str, Any],
    job: _Job,
    threads: int = 1,
    progress: Callable[[float], object] | None = None,
) -> tuple[_Job, Findings | str]:
    """The file's findings, or why there are none."""
    try:
        scene = open_scene(job.file, warn=False, **options)
        return job, Findings.of(scene, recognizer, all, threads, progress)
    except OSError as error:
        return job, f"{job.file}: {error.strerror or error}"
    except Exception as error:  # whatever one file does, the others go on
        message = str(error) if isinstance(error, ValueError) else repr(error)
        return job, message if str(job.file) in message else f"{job.file}: {message}"


def _results(
    work: Callable[..., tuple[_Job, Findings | str]],
    jobs: list[_Job],
    n_jobs: int,
    on_cluster: bool,
    advance: Callable[[float], object],
) -> Iterator[tuple[_Job, Findings | str]]:
    """Files go to workers, but one that would keep them all waiting is shared among threads."""
    cores, total = effective_n_jobs(n_jobs), sum(job.size for job in jobs)
    is_large = {job: not on_cluster and job.size * cores > total / 2 for job in jobs}
    small = sorted((job for job in jobs if not is_large[job]), key=lambda job: -job.size)
    is_light = sum(job.size for job in small) < PROCESS_BYTES * cores
    with threadpool_limits(1):
        for job in filter(is_large.__getitem__, jobs):
            yield work(job, cores, lambda share, size=job.size: advance(share * size))
        prefer = "threads" if is_light and not on_cluster else None
        parallel = Parallel(n_jobs, prefer=prefer, return_as="generator_unordered", batch_size=1)
        # With no arguments, Dask scatters nothing, which a worker that dies would take with it.
        for job, result in parallel(delayed(partial(work, job))() for job in small):
            advance(job.size)
            yield job, result
