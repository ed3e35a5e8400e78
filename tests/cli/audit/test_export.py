import gzip
import json
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from handrail.cli.audit.collector import logs_url
from tests.support import require
from tests.support.audit import append, call, install_sample, records
from tests.support.terminal import on_terminal


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.answers.pop(0) if self.server.answers else (200, "{}")
        if self.server.refuses(body):
            status, answer = 400, "bad record"
        self.server.seen.append((self.path, self.headers))
        if status == 200:
            (logs,) = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)["resourceLogs"]
            self.server.resource = attributes(logs["resource"])
            self.server.received += logs["scopeLogs"][0]["logRecords"]
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if answer.startswith("<") else "application/json")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answers, server.seen, server.received = [], [], []
        server.refuses = lambda body: False
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver():
    with serving() as server:
        yield server


def attributes(holder):
    return {item["key"]: next(iter(item["value"].values())) for item in holder["attributes"]}


def export(box, url, *arguments, **settings):
    variables = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in {"ENDPOINT": url, **settings}.items()}
    return box.cli("export", *arguments, env=variables)


def calls(receiver):
    return [attributes(record)["handrail.call"] for record in receiver.received]


def test_records_arrive_as_log_records(box, receiver):
    install_sample(box)
    variables = {"OTEL_SERVICE_NAME": "agents", "OTEL_RESOURCE_ATTRIBUTES": "team=check%20out"}
    done = box.cli("export", "--endpoint", receiver.url, env=variables)
    assert done.stdout == f"Sent {len(records(box))} records to {receiver.url}/v1/logs.\n"
    assert receiver.resource.items() >= {"service.name": "agents", "team": "check out"}.items()
    assert receiver.received[0]["timeUnixNano"] == "1772442840000000000"
    (failed,) = (record for record in receiver.received if record["severityText"] == "ERROR")
    assert failed["body"] == {"stringValue": "Bash failed: pytest -q"}
    assert {"stringValue": "call stopped: The user refused it."} in [log["body"] for log in receiver.received]
    assert attributes(failed).items() >= {"handrail.input.command": "pytest -q", "handrail.duration_ms": "2140"}.items()
    assert "catastrophe" in {attributes(record).get("handrail.activity.rule") for record in receiver.received}
    assert len({attributes(record)["log.record.uid"] for record in receiver.received}) == len(records(box))


def test_it_resumes_across_files_and_each_collector_has_its_place(box, receiver):
    for name in ("one", "two"):
        append(box, call(name), rotate_mb=0)
        export(box, receiver.url)
    assert "Sent 0 records" in export(box, receiver.url).stdout
    assert calls(receiver) == ["one", "two"]
    with serving() as other:
        export(box, other.url)
        assert other.received == receiver.received
    export(box, receiver.url, "--from-start")
    assert calls(receiver) == ["one", "two"] * 2


def test_an_outage_in_mid_export_loses_and_repeats_nothing(box, receiver):
    names = [str(number) for number in range(5000)]
    append(box, *map(call, names))
    receiver.answers = [(429, ""), (200, "{}"), *[(503, "down")] * 4]
    done = export(box, receiver.url)
    assert done.returncode == 1
    assert 0 < len(receiver.received) < len(names)
    assert f"answered 503: down\nSent {len(receiver.received):,} records" in done.stderr
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: export(box, receiver.url).returncode, range(2))) == [0, 0]
    assert calls(receiver) == names


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ((500, "bad \x1b[31m"), r"500: bad \x1b"),
        ((500, ""), "500"),
        ((307, ""), "307"),
        ((201, "<p>Log in"), "web page"),
    ],
)
def test_other_refusals_are_not_retried_and_keep_the_records(box, receiver, answer, told):
    append(box, call("one"))
    receiver.answers = [answer]
    assert told in export(box, receiver.url).stderr
    assert len(receiver.seen) == 1
    export(box, receiver.url)
    assert calls(receiver) == ["one"]


def test_a_record_that_is_refused_for_good_holds_up_no_other(box, receiver):
    append(box, *(call(command) for command in ("first", "poison", "third")))
    receiver.refuses = lambda body: b"poison" in body
    assert "rejected 1 record" in export(box, receiver.url).stderr
    append(box, call("later"))
    assert export(box, receiver.url).returncode == 0
    assert [attributes(each)["handrail.input.command"] for each in receiver.received] == ["first", "third", "later"]


def test_a_collector_that_refuses_everything_loses_nothing(box, receiver):
    append(box, call("first"), call("second"))
    receiver.refuses = lambda body: True
    assert "400: bad record" in export(box, receiver.url).stderr
    receiver.refuses = lambda body: False
    assert "Sent 2 records" in export(box, receiver.url).stdout


def test_a_partial_success_is_told_and_not_sent_again(box, receiver):
    append(box, call("one"), call("two"))
    receiver.answers = [(200, '{"partialSuccess": {"rejectedLogRecords": "1", "errorMessage": "too old"}}')]
    done = export(box, receiver.url)
    assert (done.returncode, done.stderr) == (1, "Error: the collector rejected 1 record: too old\n")
    assert "Sent 0 records" in export(box, receiver.url).stdout


def test_the_standard_variables_and_no_credential_is_shown_or_stored(box, receiver):
    append(box, call("one"))
    exact = receiver.url.replace("//", "//me:swordfish@") + "/ingest?key=swordfish"
    done = export(
        box,
        receiver.url,
        LOGS_ENDPOINT=exact,
        HEADERS="a=1",
        LOGS_HEADERS="x-key=swordfish%3D, b=2",
        COMPRESSION="gzip",
    )
    ((path, headers),) = receiver.seen
    assert (path, headers["x-key"], headers["b"], headers["a"]) == ("/ingest?key=swordfish", "swordfish=", "2", None)
    assert headers["Authorization"].startswith("Basic ")
    assert calls(receiver) == ["one"]
    stored = [f"{path} {path.read_text()}" for path in box.state.rglob("*") if path.is_file()]
    assert "swordfish" not in f"{done.stdout} {stored}"


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"PROTOCOL": "grpc"}, "sends over HTTP"),
        ({"HEADERS": "Authorization: swordfish"}, "name=value"),
        ({"HEADERS": "a=swordfish%0Ab"}, "name=value"),
        ({"TIMEOUT": "10s"}, "milliseconds"),
        ({"COMPRESSION": "zstd"}, "gzip or none"),
        ({"CERTIFICATE": "absent.pem"}, "no file"),
        ({"LOGS_ENDPOINT": "file:///logs"}, "http://"),
    ],
)
def test_a_bad_setting_is_named(box, receiver, settings, told):
    append(box, call("one"))
    done = export(box, receiver.url, **settings)
    assert (done.returncode, receiver.seen) == (1, [])
    assert told in done.stderr
    assert "swordfish" not in done.stderr


def test_urls():
    assert logs_url("") == "http://localhost:4318/v1/logs"
    assert logs_url("https://example.com/otlp/") == logs_url("https://example.com/otlp/v1/logs")


def test_tls_is_verified(box):
    key, certificate = str(box.tmp / "key.pem"), str(box.tmp / "certificate.pem")
    subject = ["-subj", "/CN=receiver", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject]
    subprocess.run([require("openssl"), *request], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    append(box, call("one"))
    with serving(tls) as server:
        assert "certificate verify failed" in export(box, server.url).stderr
        export(box, server.url, CERTIFICATE=certificate)
        assert calls(server) == ["one"]


def test_a_real_receiver_gets_what_was_logged_while_it_was_down(box):
    program = require("otel-tui")
    install_sample(box)
    with socket.socket() as http, socket.socket() as grpc:  # bound, so that the ports are ours, but not listening
        for reserved in (http, grpc):
            reserved.bind(("127.0.0.1", 0))
        http_port, grpc_port = (str(reserved.getsockname()[1]) for reserved in (http, grpc))
        url = f"http://127.0.0.1:{http_port}"
        assert "cannot reach" in export(box, url).stderr

    append(box, call("during the outage"))
    options = ["--host", "127.0.0.1", "--http", http_port, "--grpc", grpc_port, "--disable-internal-metrics"]
    with on_terminal([program, *options], env=box.env, cwd=box.tmp, columns=250) as screen:
        screen.read(until="Traces")
        assert export(box, url, COMPRESSION="gzip").stdout.startswith(f"Sent {len(records(box))} records")
        screen.type("\t\t")
        assert "outage" in screen.read(until="outage", timeout=20)


def test_no_value_of_a_secret_file_is_sent(box, receiver):
    box.write(".env", "WORDS=zebra quartz violin maple\n")
    append(box, call("wallet import zebra quartz violin maple"))
    assert export(box, receiver.url).returncode == 0
    assert "wallet import" in str(receiver.received)
    assert "quartz" not in str(receiver.received)
