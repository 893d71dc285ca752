"""Long stretches of a stream of bytes."""


class Run:
    """Finds more than `longest` bytes in a row that hold none of `ends`, across chunks."""

    def __init__(self, ends: bytes, longest: int) -> None:
        self._table = bytes(0 if byte in ends else 1 for byte in range(256))
        self._longest, self._length = longest, 0

    def is_too_long(self, chunk: bytes) -> bool:
        marks = chunk.translate(self._table)
        first = marks.find(0)
        if first < 0:
            self._length += len(marks)
            return self._length > self._longest
        leading, self._length = self._length + first, len(marks) - 1 - marks.rfind(0)
        return leading > self._longest or (
            len(marks) > self._longest and b"\1" * (self._longest + 1) in marks
        )
