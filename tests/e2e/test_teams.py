"""docs/teams.md, followed by a lead and a teammate with a home folder each. The snippets are taken from the page."""

import json
import os
import re
import shlex
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from handrail import __version__
from tests.cli.audit.test_export import serving
from tests.support import ROOT, require
from tests.support.host import Host, bash
from tests.support.installing import release
from tests.support.sandbox import GIT_ENV, Sandbox
from tests.support.terminal import interactive

PAGE = (ROOT / "docs/teams.md").read_text(encoding="utf-8")
INSTALL, SETTINGS, CONFIG, TRUST, UPDATE, EXPORT, REMOVE = re.findall(r"(?ms)^```\w+\n(.*?)^```", PAGE)


class GitServer(BaseHTTPRequestHandler):
    """Claude Code takes no `file:` URL, and its shallow clone needs git's own protocol."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        request["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], input=body, env=self.server.env | request, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def url(box):
    """The team's copy, with the page's tag and a newer one."""
    source = release(box)
    box.git("tag", "v0.3.0", cwd=source)
    manifest = source / ".claude-plugin/plugin.json"
    manifest.write_text(manifest.read_text().replace(__version__, "9.0.0"))
    box.git("commit", "-qam", "Release", cwd=source)
    box.git("tag", "NEW_TAG", cwd=source)
    box.git("clone", "-q", "--bare", source, box.tmp / "handrail.git")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitServer) as server:
        server.env = {**box.env, "GIT_PROJECT_ROOT": str(box.tmp), "GIT_HTTP_EXPORT_ALL": "1"}
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/handrail.git"
        server.shutdown()


class Person:
    def __init__(self, box, host):
        self.box = box
        self.host = host

    def type(self, snippet, **replacements):
        for old, new in replacements.items():
            snippet = snippet.replace(old, new)
        programs = f"""
            claude() {{ {shlex.quote(str(self.host.executable))} "$@"; }}
            handrail() {{ python3 {shlex.quote(str(ROOT / "scripts/handrail_cli.py"))} "$@"; }}
        """
        with self.host.serve() as (_, env):
            command = ["bash", "-ec", programs + snippet]
            done = subprocess.run(
                command, env={**env, "USER": "kim"}, cwd=self.box.project, input=b"", capture_output=True
            )
        assert done.returncode == 0, done

    def session(self, *script):
        return self.host.run(self.box.project, script)

    def version(self):
        """That of the plugin whose hooks run in a new session."""
        session = self.session()
        [start] = [event for event in session.events if event.get("subtype") == "init"]
        versions = [plugin["version"] for plugin in start["plugins"] if plugin["name"] == "handrail"]
        return versions[0] if "Git state" in session.context else None


@pytest.fixture
def mate(bare_host, tmp_path):
    box = Sandbox(tmp_path)
    box.git("init", "-q", "-b", "main")
    with Host({"HOME": str(box.home), "CLAUDE_CONFIG_DIR": str(box.home / ".claude"), **GIT_ENV}) as host:
        yield Person(box, host)


def test_a_projects_settings(box, bare_host, mate, url):
    def share(files):
        box.commit(files)
        mate.box.git("pull", "-q", box.project)

    box.commit()
    Person(box, bare_host).type(INSTALL, URL=url)
    settings = (box.project / ".claude/settings.json").read_text()
    assert json.loads(settings) == json.loads(SETTINGS.replace("URL", url))
    share({".claude/handrail.yaml": CONFIG.replace("pnpm test", "echo sums are wrong; false")})
    assert mate.version() is None
    assert "enabled, but its files are missing" in mate.box.cli("doctor").stdout

    mate.box.configure("")  # so that the hooks find PyYAML without a package index
    mate.type(INSTALL, URL=url)
    assert (mate.version(), mate.box.git("status", "--short")) == (__version__, "")

    untrusted = mate.session(bash("npm --version"), bash("touch a"))
    assert "This project uses pnpm" in untrusted.results[0].text
    assert "tests.command" in json.dumps(untrusted.events)
    assert "sums are wrong" not in untrusted.context
    mate.type(TRUST)
    assert "sums are wrong" in mate.session(bash("touch b")).context

    share({".claude/settings.json": settings.replace("v0.3.0", "NEW_TAG")})
    assert mate.version() == __version__
    mate.type(UPDATE, URL=url)
    assert mate.version() == "9.0.0"

    with serving() as collector:
        mate.type(EXPORT.replace("https://collector.example.com:4318", collector.url))
    assert collector.resource["user.name"] == "kim"
    assert "npm --version" in str(collector.received)

    share({".claude/settings.json": "{}"})
    assert mate.version() is None
    mate.type(REMOVE)
    assert "handrail@" not in mate.host.cli("plugin", "list").stdout
    assert list(mate.box.state.glob("projects/*/audit/*.jsonl"))


def test_managed_settings(mate, url):
    box, host = mate.box, mate.host
    box.commit()
    values = {**json.loads(SETTINGS.replace("URL", url)), "allowManagedHooksOnly": True}
    settings = box.write(box.tmp / "managed/managed-settings.json", json.dumps(values))
    # Only this Claude Code sees the managed settings: it gets an /etc of its own.
    etc = [
        word
        for name in os.listdir("/etc")
        if name != "claude-code"
        for word in ("--ro-bind-try", *[f"/etc/{name}"] * 2)
    ]
    jail = [require("bwrap"), "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/etc", *etc]
    command = shlex.join([*jail, "--ro-bind", str(settings.parent), "/etc/claude-code", str(host.executable)])
    host.executable = box.write(box.tmp / "claude", f'#!/bin/sh\nexec {command} "$@"\n')
    host.executable.chmod(0o755)

    assert mate.version() is None
    with interactive(box, host, ["Finished."]) as (_, screen):
        screen.read(until="Finished.")
        installed, deadline = box.home / ".claude/plugins/installed_plugins.json", time.monotonic() + 60
        while not (installed.exists() and "handrail@" in installed.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert mate.version() == __version__
    assert "managed by your organization" in host.cli("plugin", "disable", "handrail@handrail").stderr

    settings.write_text(settings.read_text().replace("v0.3.0", "NEW_TAG"))
    assert mate.version() is None
    mate.type(UPDATE.replace(" --scope project", ""), URL=url)
    assert mate.version() == "9.0.0"

    settings.write_text("{}")
    assert mate.version() is None
    mate.type(REMOVE)
