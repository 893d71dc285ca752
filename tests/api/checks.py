"""Tables and checks that the API's tests share."""

import http.client
import json
import socket

import numpy as np

from tests.live import PATIENCE

LINE = {"x": list(range(12)), "y": [1, 3, 2, 5, 4, 7, 9, 8, 12, 10, 13, 15], "method": "qgp"}
CSV = {"Content-Type": "text/csv"}


def shop_table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    size, city, new = rng.uniform(20, 120, rows), rng.choice(["Oslo", "Rome"], rows), rng.random(rows) < 0.5
    price = size * (1 + (city == "Oslo") + 0.2 * new) * rng.lognormal(0, 0.2, rows)
    return {"size": size.tolist(), "city": city.tolist(), "new": new.tolist(), "price": price.tolist()}


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def refused(reply, status, *words):
    """Check that the reply is a problem whose detail holds these words, and return its code."""
    problem = ok(reply, status)
    assert reply.headers["content-type"] == "application/problem+json"
    assert problem.keys() == {"type", "title", "status", "code", "detail"}
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"], problem["detail"]
    return problem["code"]


def raw_request(path, fields=None, *headers):
    """A GET, or a POST of these fields, as bytes."""
    body = "" if fields is None else json.dumps(fields)
    line = f"{'GET' if fields is None else 'POST'} {path} HTTP/1.1"
    return "\r\n".join([line, "Host: localhost", f"Content-Length: {len(body)}", *headers, "", body]).encode()


def sent(server, data):
    """A connection on which these bytes have gone, and nothing has been read."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
    connection.sendall(data)
    return connection


def reply_on(connection):
    """The status and the JSON of the next reply."""
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())
