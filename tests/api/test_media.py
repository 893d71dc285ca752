import pytest

from qgp.api.transport.media import declared_format, wants_csv


@pytest.mark.parametrize(
    ("accept", "is_csv"),
    [
        ("", False),
        ("*/*", False),
        ("text/csv", True),
        ("TEXT/CSV; charset=utf-8", True),
        ("text/*", True),
        ("text/csv, */*", True),
        ("text/csv;q=0.1, */*", False),
        ("text/csv;q=0", False),
        ("application/json;q=0.5, */*", True),
        ("text/csv, application/json", False),
        ("text/html,application/xml;q=0.9,*/*;q=0.8", False),
        (';;,"q=', False),
    ],
)
def test_accept_is_ranked_as_http_says(accept, is_csv):
    assert wants_csv(accept) == is_csv


@pytest.mark.parametrize(
    ("parameters", "charset"),
    [("; charset*", None), ('; Charset="CP1252"', "cp1252"), ("; charset*=", None), (';;="', None)],
)
def test_any_parameters_of_a_content_type_are_read(parameters, charset):
    assert declared_format(f"Text/CSV{parameters}") == ("csv", charset)


@pytest.mark.parametrize("accept", ["text/csv", "application/json"])
def test_a_reply_that_depends_on_accept_says_so(client, motorcycle, accept):
    reply = client.get(f"{motorcycle}/quantiles?x=20&tau=0.5", headers={"Accept": accept})
    assert reply.headers["content-type"].startswith(accept)
    assert reply.headers["vary"] == "Accept"
