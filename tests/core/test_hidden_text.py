import pytest

from handrail.core.hidden_text import HIDDEN, names_hidden_file, without_written_text


@pytest.fixture(autouse=True)
def project(box):
    box.write(".claude/settings.json", '{"permissions": {"deny": ["Read(./data/**)"]}}')
    for name in (".env", "data/a b.csv", "app.py"):
        box.write(name)


def logged(box, command):
    return without_written_text(command, str(box.project), str(box.project))


@pytest.mark.parametrize(
    "command",
    [
        "cat >.env <<E\nA=quartz\nE",
        "cat <<-'E' >> api/.env.local\n\tit's quartz\n\tE\nls",
        "cat <<E | sudo tee -a .env >/dev/null\nA=quartz",
        "cat > .env <<< quartz",
        "echo quartz > master.key",
        "echo -n A=1 \\\n quartz >>'.env'",
        "printf 'A=%s\\n' quartz | tee .env",
        '{ echo "A=1"; echo B=quartz; } > "$PWD/.env"',
        'A=quartz; F=.env; echo "A=$A" > "$F"',
        "sed -i 's/^A=.*/A=quartz/' .env",
        "sed -i s/a/quartz/ .env",
        "ssh host 'echo quartz >> /srv/app/.env'",
        'sh -c "cat > .env <<E\nquartz\nE"',
        "cd data && echo quartz > b.csv",
        "echo quartz > 'data/a b.csv'",
        "echo quartz > ~/.ssh/work",
        "echo quartz | dd of=.env",
        "python3 -c \"open('.env', 'a').write('quartz')\"",
        "python3 - <<E\nPath('.env').write_text('quartz')\nE",
        'node -e \'fs.writeFileSync(".env", "quartz")\'',
        "Set-Content -Path .\\.env -Value quartz",
        "@'\nA=quartz\n'@ | Out-File C:\\app\\.env",
    ],
)
def test_what_a_command_writes_to_a_hidden_file_is_left_out(box, command):
    assert "quartz" not in logged(box, command)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat > '.env' <<E\nA=1\nE\nmake test", f"cat > '.env' <<E\n{HIDDEN}\nE\nmake test"),
        ("echo A=1 >> .env && rm -r build", f"echo {HIDDEN} >> .env && rm -r build"),
        ("sed -i 's/a/b/' .env; ls", f"sed {HIDDEN} .env; ls"),
    ],
)
def test_the_rest_of_such_a_command_stays(box, command, expected):
    assert logged(box, command) == expected


@pytest.mark.parametrize(
    "command",
    [
        "echo .env >> .gitignore",
        "cat > .env.example <<E\nA=\nE",
        "cat > app.js <<E\nconst a = () => process.env.A, b = n > this.token\nE",
        "source .env && psql -c 'drop table a' > out.txt",
        "sed -i 's/secret/token/' app.py",
        "python3 -c \"print(open('.env').read())\" > out.txt",
        "echo '\0 ~\0' > '~\0'",
    ],
)
def test_any_other_command_stays_whole(box, command):
    assert logged(box, command) == command


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"file_path": ".env.new"}, True),
        ({"file_path": "app.py, .env"}, True),
        ({"paths": ["app.py", "data/b"]}, True),
        ({"command": "cat .env*; false"}, True),
        ({"command": "cd data && head 'a b.csv'"}, True),
        ({"command": "docker compose --env-file=.env config"}, True),
        ({"command": "git show HEAD:.env"}, True),
        ({"command": "kubectl get secrets; cat app.py"}, False),
        ({"file_path": "app.py", "content": ".env"}, False),
    ],
)
def test_which_calls_name_a_hidden_file(box, given, expected):
    assert names_hidden_file(given, str(box.project), str(box.project)) == expected
