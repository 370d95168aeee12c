"""Run STAR as a child process, with FASTQ input and uncompressed BAM output through pipes."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import psutil

from rnaverdict.measure import commands
from rnaverdict.measure.intake import MateTexts

# Any other exit status is STAR's own failure, and then the root cause of a truncated BAM stream.
SUCCESS_OR_SIGPIPE = (0, -signal.SIGPIPE, 128 + signal.SIGPIPE)


class StarAligner(NamedTuple):
    """The settings of a STAR run: index, thread count, and scratch and log directories."""

    genome_dir: Path
    threads: int
    scratch: Path
    logs: Path

    def align(
        self, reads: Iterable[MateTexts], mate_count: int, consume: Callable[[BinaryIO], None]
    ) -> None:
        """Align `reads`, while `consume` reads the BAM in a thread. If it fails, so does STAR."""
        self.logs.mkdir(parents=True, exist_ok=True)
        # The pool exits last: on a failure its threads end only once STAR is killed.
        with (
            ThreadPoolExecutor(max_workers=mate_count + 1) as pool,
            TemporaryDirectory(dir=self.scratch) as temporary_directory,
            self._start_process(mate_count, Path(temporary_directory)) as (star, pipes),
        ):
            consumer = pool.submit(_consume_and_close, consume, star.stdout)
            try:
                _write_reads(reads, pipes, pool)
            except BrokenPipeError:
                if star.wait() in SUCCESS_OR_SIGPIPE:
                    consumer.result()  # raise the root cause (a full disk), not the broken pipe
                    raise
            if star.wait() in SUCCESS_OR_SIGPIPE:
                consumer.result()
            if star.returncode:
                raise OSError(f"STAR ended with status {star.returncode}")

    @contextmanager
    def _start_process(
        self, mate_count: int, temporary_directory: Path
    ) -> Iterator[tuple[Any, list[BinaryIO]]]:
        """Start STAR on anonymous pipes: on a FIFO it hangs if the writer dies early."""
        readers, writers = zip(*(os.pipe() for _ in range(mate_count)), strict=True)
        pipes: list[BinaryIO] = [os.fdopen(writer, "wb") for writer in writers]
        command = ["STAR", "--genomeDir", str(self.genome_dir), "--runThreadN", str(self.threads)]
        command += [
            "--outTmpDir",
            str(temporary_directory / "star"),
            "--outFileNamePrefix",
            f"{self.logs}/",
        ]
        command += [*commands.STAR_ALIGN, "--outBAMcompression", "0", "--readFilesIn"]
        command += [f"/dev/fd/{reader}" for reader in readers]
        environment = {"GLIBC_TUNABLES": commands.HUGE_PAGES, **os.environ}
        star = subprocess.Popen(command, stdout=subprocess.PIPE, pass_fds=readers, env=environment)
        try:
            for reader in readers:
                os.close(reader)
            yield star, pipes
        finally:
            _kill_process_tree(star)
            for pipe in pipes:
                with suppress(BrokenPipeError):
                    pipe.close()


def _consume_and_close(consume: Callable[[BinaryIO], None], alignments: BinaryIO) -> None:
    with alignments:
        consume(alignments)


def _write_reads(
    reads: Iterable[MateTexts], pipes: list[BinaryIO], pool: ThreadPoolExecutor
) -> None:
    """Write the mates concurrently, as STAR reads them in lockstep, while preparing the next."""
    writes: list[Future[None]] = []
    for texts in reads:
        _wait_for_writes(writes)
        writes = [pool.submit(_write_and_flush, *mate) for mate in zip(pipes, texts, strict=True)]
    _wait_for_writes(writes)
    for pipe in pipes:
        pipe.close()


def _wait_for_writes(writes: list[Future[None]]) -> None:
    for write in writes:
        write.result()


def _write_and_flush(pipe: BinaryIO, text: np.ndarray) -> None:
    pipe.write(text.data)
    pipe.flush()  # STAR may be waiting for these last bytes while the other mate's pipe is full


def _kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    """Kill `process` and its descendants, since the STAR executable may be a wrapper script."""
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
    process.wait()
