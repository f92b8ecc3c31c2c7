"""Many jobs on any `concurrent.futures.Executor`, with a journal that lets an interrupted run resume."""

import hashlib
import json
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Number
from typing import Any

from rewardsmith._design import design
from rewardsmith._problem import Problem, load
from rewardsmith._result import Result
from rewardsmith.core.deadline import Deadline, within
from rewardsmith.core.errors import InputError
from rewardsmith.formats.files import Source
from rewardsmith.formats.journals import journal_at
from rewardsmith.formats.results import Status
from rewardsmith.solvers.registry import resolve
from rewardsmith.solvers.system import Backend

_LATER_DEFAULTS = {"tolerance": None, "prove": True, "ranges": False}  # A key of format 1 has none of these.
_WINDOW = 512  # Jobs handed at once to an executor whose size we do not know.


@dataclass(frozen=True)
class Failure:
    reason: str


def design_many(
    problems: Iterable[Problem | Mapping[str, Any] | Source],
    backend: str | Backend = "auto",
    time_limit: float | None = None,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    journal: Source | None = None,
    **options: Any,
) -> list[Result]:
    """`design` for each problem, dict or file, in order. One that fails is `unknown`, with the error as its reason.

    Work runs on `executor`, or else on `jobs` local processes (default: one for each core). Each result is appended
    to the `journal` file as it arrives, and a later call takes from there what is already done.
    """
    Deadline.after(time_limit)
    engine = (
        backend if isinstance(backend, str) else (type(resolve(backend)).__name__, getattr(backend, "__dict__", None))
    )
    options = {key: value for key, value in options.items() if _LATER_DEFAULTS.get(key, ...) is not value}
    given = [_loaded(problem) for problem in problems]
    work = {}
    keys = []
    former_keys = {}
    for at, problem in enumerate(given):
        content = problem._essence() if journal is not None and isinstance(problem, Problem) else at
        keys.append(_digest([content, engine, time_limit, options], _described))
        former_keys[keys[-1]] = _digest([content, engine, time_limit, options], repr)
        if isinstance(problem, Problem):
            work[keys[-1]] = problem, backend, time_limit, options
    done = run_batch(_design, work, executor, jobs, journal, former_keys)
    outcomes = [problem if isinstance(problem, Failure) else done[key] for problem, key in zip(given, keys)]
    return [
        Result(status=Status.UNKNOWN, reason=each.reason) if isinstance(each, Failure) else Result.from_dict(each)
        for each in outcomes
    ]


def _digest(job: object, describe: Callable[[Any], object]) -> str:
    return hashlib.sha256(json.dumps(job, default=describe, skipkeys=True).encode()).hexdigest()


def _described(part: Any) -> object:
    """The same in every run, which a `repr` with an address in it is not. Journals of format 1 also have keys by
    `repr`."""
    if isinstance(part, Number):
        return str(part)
    if isinstance(part, set | frozenset):
        return sorted(_digest(each, _described) for each in part)
    if hasattr(part, "tolist"):
        return part.tolist()
    if hasattr(part, "__qualname__"):
        return part.__qualname__
    return [type(part).__qualname__, getattr(part, "__dict__", None)]


def _loaded(problem: Problem | Mapping[str, Any] | Source) -> Problem | Failure:
    try:
        if isinstance(problem, Problem):
            return problem
        return load(problem) if isinstance(problem, str | os.PathLike) else Problem.from_dict(problem)
    except InputError as error:
        return Failure(f"InputError: {error}")


def _design(problem: Problem, backend: str | Backend, time_limit: float | None, options: Mapping[str, Any]) -> Any:
    with _until_cancelled(Deadline.after(time_limit)):
        return design(problem, backend, time_limit, **options).to_dict()


@contextmanager
def _until_cancelled(deadline: Deadline) -> Iterator[None]:
    """Dask lets a cancelled task run on, so on one of its workers we watch for that, and end the deadline."""
    running = getattr(sys.modules.get("distributed.worker"), "thread_state", None)
    if (key := getattr(running, "key", None)) is None:
        yield
        return
    from distributed import get_worker

    task = get_worker().state.tasks[key]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            if task.state == "cancelled":
                deadline._end_now()

    threading.Thread(target=watch, daemon=True).start()
    try:
        with within(deadline):
            yield
    finally:
        done.set()


def run_batch(
    function: Callable[..., Any],
    work: Mapping[str, Sequence[Any]],
    executor: Executor | None,
    jobs: int | None,
    journal: Source | None,
    former_keys: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """`function(*arguments)` for each key. Values must suit JSON. A `Failure` stays out of the journal."""
    from tqdm import tqdm

    if jobs is not None and (executor is not None or jobs < 1):
        raise InputError("jobs: give a number from 1 up, or an executor, but not both")
    with journal_at(journal) as (known, append):
        known |= {key: known[former] for key, former in (former_keys or {}).items() if former in known}
        done = {key: known[key] for key in work if key in known}
        waiting = {key: arguments for key, arguments in work.items() if key not in done}
        finishing = _local(function, waiting, jobs) if executor is None else _on(executor, function, waiting, _WINDOW)
        with closing(finishing), tqdm(total=len(work), initial=len(done), disable=None, delay=1, leave=False) as bar:
            for key, value in finishing:
                done[key] = Failure(f"{type(value).__name__}: {value}") if isinstance(value, Exception) else value
                if not isinstance(value, Exception):
                    append(key, value)
                bar.update()
    return {key: done[key] for key in work}


def _on(
    executor: Executor, function: Callable[..., Any], work: Mapping[str, Sequence[Any]], window: int
) -> Generator[tuple[str, Any], None, None]:
    waiting = deque(work)
    running: dict[Future[Any], str] = {}
    try:
        while waiting or running:
            while waiting and len(running) < window:
                key = waiting.popleft()
                try:
                    running[executor.submit(function, *work[key])] = key
                except BrokenExecutor as error:
                    yield key, error
            # With no timeout, a Ctrl-C that comes just as the wait begins is not seen until a job ends.
            for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.exception() or future.result()
    finally:
        for future in running:
            future.cancel()


def _local(
    function: Callable[..., Any], work: Mapping[str, Sequence[Any]], jobs: int | None
) -> Generator[tuple[str, Any], None, None]:
    """A job that kills its process takes the pool along. Those that were running are then tried one at a time."""
    import loky

    waiting = dict(work)
    size = jobs or loky.cpu_count()
    suspects = 0
    while waiting:
        lot = dict(list(waiting.items())[:1]) if suspects else dict(waiting)
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        pool = loky.ProcessPoolExecutor(min(size, len(lot)), initializer=_leave_ctrl_c_to_parent, env=one_thread)
        try:
            for key, value in _on(pool, function, lot, 2 * size):
                if isinstance(value, BrokenExecutor) and len(lot) > 1:
                    suspects = 2 * size + 1
                    break
                del waiting[key]
                yield key, value
        finally:
            pool.shutdown(kill_workers=bool(lot.keys() & waiting.keys()))
        suspects = max(suspects - 1, 0)


def _leave_ctrl_c_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
