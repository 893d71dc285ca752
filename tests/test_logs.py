import json
import logging
import sys

from qgp import logs


def test_a_line_is_json_with_its_context_and_never_a_key():
    key = 'se"cret'
    try:
        raise ValueError(key)
    except ValueError:
        fields = {
            "msg": "two\nlines %s",
            "args": (key,),
            "exc_info": sys.exc_info(),
            "path": f"/{key}",
            "rows": 3,
        }
    formatter = logs.JsonFormatter((key,))
    with logs.context(request_id="r1"), logs.context(model_id="m_1"):
        text = formatter.format(logging.makeLogRecord(fields))
    assert "\n" not in text
    assert "cret" not in text
    expected = {
        "message": "two\nlines [key]",
        "request_id": "r1",
        "model_id": "m_1",
        "path": "/[key]",
        "rows": 3,
    }
    assert json.loads(text).items() >= expected.items()
    assert "ValueError" in json.loads(text)["exception"]
    assert "request_id" not in formatter.format(logging.makeLogRecord({}))
