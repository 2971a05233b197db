"""`sosproof.prove_batch`: many claims, side by side, on threads of its own or on any executor."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from sosproof.algebra import InputError, limits
from sosproof.algebra.bounds import current_limits
from sosproof.algebra.errors import OutOfTime
from sosproof.algebra.files import PathLike, keeping_inputs
from sosproof.algebra.numbers import whole_number
from sosproof.algebra.parsing.scope import Declarations
from sosproof.cores import granting
from sosproof.proof import loads_one
from sosproof.search.batch.journal import BatchResult, Journal, checked_against
from sosproof.search.batch.problems import BatchProblem, read_batch
from sosproof.search.result import Result
from sosproof.search.run import worker
from sosproof.search.run.options import check_search_options, checked_degree
from sosproof.writing import dumps

_SECONDS_TO_NOTICE_CTRL_C = 0.2  # a signal does not always wake a wait that has no end
Attempt = tuple[dict[str, Any], str | None, float]  # the result as JSON, the proof's file, and the seconds


@keeping_inputs()
def prove_batch(
    problems: PathLike | Iterable[Any],
    assume: Any = (),
    *,
    variables: Declarations = (),
    folder: PathLike | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    time_limit: float = 60,
    degree: int | None = None,
    solver: str | None = None,
    progress: Callable[[BatchResult, int, int], None] | None = None,
) -> list[BatchResult]:
    """Try each problem for `time_limit` seconds, and return the results in the order given.

    `problems` is a file, or claims and mappings with the keys id, claim, assume and variables. With `folder`,
    each result is saved as it arrives, and a second call resumes. `executor` replaces the `jobs` local
    workers. `progress` is called with each result, the number finished and the total.
    """
    jobs, degree = whole_number("jobs", jobs, 1), checked_degree(degree)
    check_search_options(time_limit, None if executor else solver)
    if not executor:
        worker.prepare("sosproof.search.settle")
    batch = read_batch(problems, assume, variables, time_limit)
    settings = {"time_limit": float(time_limit), "degree": degree, "solver": solver}
    settings["limits"] = current_limits()._asdict()  # type: ignore[assignment]
    journal = None if folder is None else Journal(folder, settings)
    results: dict[int, BatchResult] = {}

    def deliver(place: int, result: BatchResult) -> None:
        results[place] = result = _minding_unread_keys(result, batch[place])
        if progress:
            progress(result, len(results), len(batch))

    for place, problem in enumerate(batch):
        if isinstance(problem.failure, OutOfTime):
            deliver(place, BatchResult(problem.id, "unknown", Result.unread().to_json(), float(time_limit)))
        elif problem.failure is not None:
            deliver(place, BatchResult(problem.id, "error", {"error": str(problem.failure)}))
        elif journal and (earlier := journal.earlier(problem)) is not None:
            deliver(place, earlier)

    def attempt_the_rest(submit: Callable[..., Future[Attempt]], at_once: int) -> None:
        rest = [place for place in range(len(batch)) if place not in results]
        with closing(_finished(rest, lambda k: submit(_attempt, batch[k], settings), at_once)) as finished:
            for place, future in finished:
                result = _received(batch[place], future)
                deliver(place, journal.record(batch[place], result) if journal else result)

    if executor:
        with suppress(BrokenExecutor):  # what it leaves behind is run locally
            attempt_the_rest(executor.submit, len(batch))
    attempt_the_rest(_in_background, jobs)
    ordered = [results[place] for place in range(len(batch))]
    if journal:
        journal.finish(ordered)
    return ordered


def _minding_unread_keys(result: BatchResult, problem: BatchProblem) -> BatchResult:
    """A proof holds under further hypotheses, but a counterexample need not meet them."""
    if not problem.unread:
        return result
    if result.status != "refuted":
        return replace(result, details={**result.details, "unread": list(problem.unread)})
    keys = " and ".join(map(repr, problem.unread))
    error = (
        f"{keys} {'are' if problem.unread[1:] else 'is'} not read, and the claim is false as it stands: "
        "put hypotheses under 'assume', and data of your own under 'meta'"
    )
    return BatchResult(problem.id, "error", {"error": error, "unread": list(problem.unread)}, result.seconds)


def _finished(
    places: Iterable[int], start: Callable[[int], Future[Attempt]], at_once: int
) -> Generator[tuple[int, Future[Attempt]], None, None]:
    """Each future, once it is done. `as_completed` would miss one that was cancelled before it began."""
    done: queue.SimpleQueue[Future[Attempt]] = queue.SimpleQueue()
    waiting, running = deque(places), dict[Future[Attempt], int]()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                future = start(place := waiting.popleft())
                running[future] = place
                future.add_done_callback(done.put)
            try:
                future = done.get(timeout=_SECONDS_TO_NOTICE_CTRL_C)
            except queue.Empty:
                continue
            yield running.pop(future), future
    finally:
        for future in running:
            future.cancel()


def _in_background(function: Callable[..., Attempt], *arguments: Any) -> Future[Attempt]:
    """A thread is enough, since the search has a process of its own; a daemon, so Ctrl-C need not wait."""
    future: Future[Attempt] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _attempt(problem: BatchProblem, settings: Mapping[str, Any]) -> Attempt:
    from sosproof.search.prove import prove

    options, start = dict(settings), time.monotonic()
    with limits(**options.pop("limits")), granting(1):
        result = prove(problem.claim, problem.assume, variables=problem.variables, **options)
    return result.to_json(), dumps([result.proof]) if result.proof else None, time.monotonic() - start


def _received(problem: BatchProblem, future: Future[Attempt]) -> BatchResult:
    """Whichever machine found a proof, this one's kernel checks it against the problem."""
    try:
        details, text, seconds = future.result()
        proof = checked_against(loads_one(text or ""), problem) if details["status"] == "proved" else None
    except BrokenExecutor:
        raise
    except InputError as error:
        return BatchResult(problem.id, "error", {"error": str(error)})
    except Exception as error:
        return BatchResult(problem.id, "crashed", {"error": f"{type(error).__name__}: {error}"})
    return BatchResult(problem.id, details["status"], details, seconds, proof)
