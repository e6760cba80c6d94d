"""Requests as they arrive on a socket: odd ones, oversized ones, and ones that never end."""

import http.client
import json
import select
import socket
import sys
import time

import pytest

BODY = b'{"queries": [{"word": "cat"}]}'
POST = b"POST /vector HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n" % len(BODY)
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQAAP__\r\n"
IMPATIENT = (
    "from firth_server.http import requests; requests.STALL = 0.6; "
    "from firth_cli.main import main; raise SystemExit(main())"
)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)


def exchange(connection, *pieces):
    for piece in pieces:
        connection.sendall(piece)
        time.sleep(0.01 if len(piece) < 1000 else 0)
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    assert reply.headers["x-request-id"]
    return reply.status, json.loads(reply.read())


@pytest.mark.parametrize(
    ("word", "header", "status", "expected"),
    [
        ("naïve+café".encode(), b"", 404, "naïve café"),
        (b"caf\xe9", b"", 422, "not UTF-8"),
        (b"x" * 65_000, b"x" * 65_000, 422, "at most 2000"),
        (b"x" * 66_000, b"", 414, "POST the query"),
        (b"x" * 2_000_000, b"", 414, "POST the query"),
        (b"cat", b"x" * 66_000, 431, "65,535 bytes"),
        (b"cat", b"x" * 20_000_000, 431, "65,535 bytes"),
        (b"cat", b"x\r\nA: b" * 100_000, 431, "65,535 bytes"),
        (b"a b", b"", 400, "not valid HTTP"),
    ],
    ids=lambda value: str(value[:9] if isinstance(value, bytes) else value),
)
def test_heads_that_no_client_library_would_send(server, word, header, status, expected):
    head = b"GET /vector?unknown=error&word=%s HTTP/1.1\r\nCookie: %s\r\n\r\n" % (word, header)
    with connect(server) as connection:
        found, problem = exchange(connection, head)
    assert (found, problem["status"]) == (status, status)
    assert expected in problem["detail"]


def test_headers_are_refused_before_they_end(server):
    with connect(server) as connection:
        assert exchange(connection, POST + b"Cookie: " + b"x" * 1_000_000)[0] == 431


def test_an_offer_to_upgrade_is_declined_and_the_body_is_kept(server):
    expected = 200, server.http.post("/vector", content=BODY).json()
    chunked = b"POST /vector HTTP/1.1\r\nTransfer-Encoding: chunked\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n"
    with connect(server) as connection:
        assert exchange(connection, POST + H2C + b"\r\n" + BODY) == expected
        assert exchange(connection, POST + H2C[:40], H2C[40:] + b"\r\n", BODY[:9], BODY[9:]) == expected
        assert exchange(connection, chunked % (H2C, len(BODY), BODY)) == expected
        assert exchange(connection, b"GET /healthz HTTP/1.1\r\n%s\r\n" % H2C) == (200, {"status": "ok"})
        assert (
            exchange(connection, b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % server.http.base_url.port)[0]
            == 400
        )


def test_a_caller_that_waits_for_100_continue_gets_it_and_then_a_whole_reply(server):
    with connect(server) as connection:
        connection.sendall(POST + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 100 ")
        connection.sendall(BODY)
        assert connection.recv(1 << 16).endswith(b"]}]}")


def test_stalled_connections_are_closed_and_idle_ones_are_kept(serve, eventually):
    server = serve(program=[sys.executable, "-c", IMPATIENT])
    large = json.dumps({"queries": [{"word": "cat"}] * 10_000}).encode()
    stalls = {
        "silent": b"",
        "in the head": POST,
        "a byte at a time": POST + b"Cookie: ",
        "in the body": POST + b"\r\n{",
        "in a body that was refused": POST.replace(b"/vector", b"/none") + b"\r\n{",
        "reading nothing": b"POST /vector HTTP/1.1\r\nX-Request-ID: unread\r\nContent-Length: %d\r\n\r\n%s"
        % (len(large), large),
    }
    assert server.get("/vector", word="cat").is_success
    with connect(server) as idle:
        assert exchange(idle, POST + b"\r\n" + BODY)[0] == 200
        connections = {name: connect(server) for name in stalls}
        for name, connection in connections.items():
            connection.sendall(stalls[name])
        assert exchange(connections["in a body that was refused"])[0] == 404
        connections["in a body that was refused"].sendall(b" ")

        def closed(connection):
            poll = select.poll()
            poll.register(connection, select.POLLRDHUP)
            return poll.poll(0)

        trickle = connections["a byte at a time"]
        eventually(lambda: closed(trickle) or not trickle.send(b"x"), 20)
        assert exchange(connections["in the body"])[0] == 408
        unread = connections.pop("reading nothing")
        eventually(lambda: all(map(closed, connections.values())), 20)
        eventually(lambda: [line for line in server.log("request") if line["request_id"] == "unread"])
        (line,) = [line for line in server.log("request") if line["request_id"] == "unread"]
        assert (line["status"], line["ms"] > 600) == (200, True)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            exchange(unread)
        assert exchange(idle, POST + b"\r\n" + BODY)[0] == 200
    for connection in (*connections.values(), unread):
        connection.close()
