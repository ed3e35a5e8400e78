import stat
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from handrail.cli.audit.report import MAX_ENTRIES
from tests.support import require
from tests.support.audit import append, call, install_sample
from tests.support.secrets import noise
from tests.support.tracking import Claude

HOSTILE = "</code></pre></script><img src=x onerror=\"document.title='hit'\"><script>alert(1)</script>{{ 7*7 }}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def show(box, browser):
    """Opens a report offline. It must load nothing else, and log no error."""
    context = browser.new_context(offline=True)
    requests, errors = [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(error.error))

    def open_report(*arguments):
        done = box.cli("report", *arguments)
        assert done.returncode == 0, done.stderr
        page = context.new_page()
        page.goto(Path(done.stdout.strip()).as_uri())
        return page

    yield open_report
    context.close()
    assert (len(requests), errors) == (1, [])


def texts(page, section):
    return page.locator(f"#{section} li:visible code").all_text_contents()


def test_the_sections_search_and_filters(box, show):
    install_sample(box)
    page = show()
    assert texts(page, "guarded") == ["rm -rf prototype", "rm -rf .git", "git push --force origin main"]
    assert "handrail_cli.py undo 7" in page.inner_text("#guarded")
    assert texts(page, "changed") == ["src/cart.py", "src/discounts.py", "tests/test_cart.py"]
    assert "test_discount" in page.inner_text("#failures")
    assert texts(page, "commands")[0] == "pytest -q"
    assert "rm -rf .git" not in texts(page, "commands")

    page.fill("#search", "DISCOUNTS.py edit")
    assert texts(page, "timeline") == texts(page, "changed") == ["src/discounts.py"]
    assert "Nothing matches." in page.inner_text("#failures")
    page.fill("#search", "")
    page.select_option("#outcome", "stopped")
    assert texts(page, "timeline") == ["rm -rf .git", "git push --force origin main"]
    page.select_option("#outcome", "")
    page.select_option("#tool", "Grep")
    assert texts(page, "timeline") == ["apply_discount"]
    page.select_option("#tool", "")
    page.click("#failures a.time")
    page.wait_for_selector(":target pre:has-text('assert 1799')")


def test_light_and_dark(box, show):
    install_sample(box)
    page = show()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light


def test_logged_text_stays_text(box, show):
    everywhere = dict.fromkeys(("tool", "session", "error", "reason", "rule", "checkpoint"), HOSTILE)
    append(box, call(HOSTILE + "\u202e\x1b", "failed", changed=[HOSTILE], **everywhere))
    page = show()
    assert texts(page, "timeline") == [HOSTILE + r"\u202e\x1b"]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_a_period_spans_sessions(box, show):
    install_sample(box)
    append(box, call("today"))
    page = show("--since", "2026-01-01")
    assert page.locator(".divider:visible").count() == 2
    page.select_option("#session", "s1")
    assert (texts(page, "timeline"), page.locator(".divider:visible").count()) == (["today"], 1)


def test_the_default_is_the_last_session_in_a_private_file(box):
    install_sample(box)
    append(box, call("today"))
    path = Path(box.cli("report").stdout.strip())
    assert box.state in path.parents
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "pytest" not in path.read_text(encoding="utf-8")
    assert "pytest" in box.cli("report", "--session", "7c1e", "-o", "-").stdout


def test_a_page_that_is_cut_says_so(box):
    append(box, *(call(f"step {number};") for number in range(MAX_ENTRIES + 1)))
    page = box.cli("report", "-o", "-").stdout
    assert "only the last 10,000 entries" in page
    assert ("step 0;" in page, "step 1;" in page) == (False, True)


def test_errors(box):
    assert "Nothing is logged" in box.cli("report").stderr
    install_sample(box)
    assert "No entry matches" in box.cli("report", "--session", "other").stderr
    assert "cannot use" in box.cli("report", "-o", box.write("file") / "report.html").stderr


def test_each_turns_diff_is_shown_without_its_secrets(box, show):
    box.commit({"app.py": "old = 1\n"})
    token = f"ghp_{noise(36)}"
    call = {"tool_input": {"command": "./generate"}, "tool_use_id": "one", "prompt_id": "turn"}
    for name in ("UserPromptSubmit", "PreToolUse.Bash", "PostToolUse.Bash"):
        if name.startswith("Post"):
            box.write("app.py", f"new = '{token}'\n{HOSTILE}\n")
        for hook in ("track_changes", "audit_log"):
            box.hook(hook, box.payload(name, **call))
    page = show()
    assert page.locator("#diffs .removed").all_text_contents()[-1] == "-old = 1"
    assert page.locator("#diffs .added").all_text_contents()[-2:] == ["+new = '[REDACTED:github-token]'", f"+{HOSTILE}"]
    assert token not in page.content()


@pytest.mark.parametrize(
    ("commands", "is_readable"),
    [
        (["cp .env .env.bak; cp .env copy.txt", "echo more >> copy.txt"], True),
        (["cp .env copy.txt; echo more >> copy.txt; rm .env"], False),
        (["mv .env copy.txt"], False),
        (["cat .env >> notes.txt"], False),
        (["cat > .env <<E\nNEW=quartz\nE"], True),
        (["cp data/people.csv copy.txt; cp data/people.csv ../outside.txt"], False),
        (["head -1 data/people.csv >> notes.txt", "cat notes.txt notes.txt > copy.txt"], True),
        (["sort -r data/people.csv -o copy.txt"], True),
        (['echo "$(cat data/people.csv)" >> notes.txt'], True),
        (["rm data/people.csv local.yml"], True),
        (["cp local.yml copy.txt", "rm copy.txt"], False),
        (["echo more >> ../.bashrc"], True),
    ],
)
def test_the_text_of_a_private_file_is_not_shown_under_any_name(box, commands, is_readable):
    settings = '{"permissions": {"deny": ["Read(./data/**)"]}}'
    tracked = {"data/people.csv": "quartz,1\nquartz,2\n", "notes.txt": "notes\n", "app.py": "old\n"}
    box.commit({".gitignore": ".env*\nlocal.yml\n", ".claude/settings.json": settings, **tracked})
    box.write(".env", 'WORDS="zebra quartz violin maple"\n')
    box.write("local.yml", "word: quartz\n")
    box.write("../.bashrc", "export WORD=quartz\n")
    claude = Claude(box, hooks=("track_changes", "audit_log"))
    for command in commands:
        claude.prompt()
        claude.run(command, shown_as=command if is_readable else "./program")
    claude.call("sed -i s/old/new/ app.py; ls .env || true")
    page = box.cli("report", "-o", "-").stdout
    assert "+new" in page
    assert "quartz" not in page + box.cli("history").stdout
