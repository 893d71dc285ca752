import asyncio
import json

import numpy as np
import pytest

from qgp.api.transport.encoding import json_reply


@pytest.mark.parametrize("shape", [(50_001,), (100_000,), (30_000, 7), (2, 120_000), (3, 50_000)])
def test_a_streamed_reply_is_the_whole_array(shape):
    array = np.asfortranarray(np.random.default_rng(0).normal(size=shape))
    reply = json_reply({"model": "m_1", "values": array, "tau": np.arange(6.0)[::2], "warnings": ()})

    async def pieces():
        return [piece async for piece in reply.body_iterator]

    sent = asyncio.run(pieces())
    assert max(map(len, sent)) < 2**21
    assert json.loads(b"".join(sent)) == {
        "model": "m_1",
        "values": array.tolist(),
        "tau": [0, 2, 4],
        "warnings": [],
    }
