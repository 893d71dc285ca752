"""Writing a body to disk as it arrives."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO

from anyio import to_thread

from qgp.errors import UnavailableError
from qgp.store import privacy
from qgp.tables import UploadWatch

_AHEAD = 32  # chunks, of up to about 256 KiB, that may wait for the disk


async def spool(
    folder: Path, head: bytes, rest: AsyncIterator[bytes], watch: UploadWatch
) -> tuple[Path, int]:
    """A new file that holds the whole body, and its size. `watch` has seen `head` already."""
    path = None
    try:
        privacy.make_folder(folder)  # a cleaner of temporary files may have removed it
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            path = Path(file.name)
            await to_thread.run_sync(file.write, head)
            await _copy(rest, file, watch)
            return path, file.tell()
    except BaseException as error:
        if path:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise UnavailableError(f"The upload could not be written to disk: {error.strerror}.") from error
        raise


async def _copy(chunks: AsyncIterator[bytes], file: IO[bytes], watch: UploadWatch) -> None:
    """Each turn of a thread takes all that has arrived since the last, as a busy machine gives few turns."""
    waiting: asyncio.Queue[bytes] = asyncio.Queue(_AHEAD)

    async def read() -> None:
        while chunk := await anext(chunks, b""):
            await waiting.put(chunk)
        await waiting.put(b"")

    def write(batch: list[bytes]) -> None:
        for chunk in batch:
            watch.feed(chunk)
            file.write(chunk)

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(read())
            ended = False
            while not ended:
                batch = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
                ended = not batch[-1]
                await to_thread.run_sync(write, batch)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
