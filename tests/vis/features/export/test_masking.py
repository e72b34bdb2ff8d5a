import base64
import random
import string
from hashlib import sha256

import pytest

from tests.support import run, run_json
from vis.demo.builder.session import SessionBuilder, numbered
from vis.demo.picture import tide_chart

SUFFIXES = ("html", "md", "zip", "json")


class Plants:
    def __init__(self):
        self.by_place = {}
        self._rng = random.Random(7)

    def word(self, place):
        """Nothing but its place tells that it is a secret."""
        self.by_place[place] = "".join(self._rng.choices(string.ascii_lowercase, k=14))
        return self.by_place[place]

    def key(self, place):
        self.by_place[place] = "".join(self._rng.choices(string.ascii_letters + string.digits, k=36))
        return "ghp_" + self.by_place[place]

    def found_in(self, text):
        return [
            place
            for place, value in self.by_place.items()
            if any(value[at : at + 8] in text for at in range(len(value) - 7))
        ]


def planted(home, generation):
    plants = Plants()
    key, word = plants.key, plants.word
    built = SessionBuilder(
        home, title=f"Use {key('title')}", cwd=f"/home/{word('user')}/shop", generation=generation
    )
    main, late = built.main, word("said before it is found")
    main.prompt("x" * 380 + f" {key('prompt, across the cut of its label')} and {late}")
    main.tool("Read", {"path": ".env"}, numbered(f"A={late}\n# old: {word('comment')}\nB='{word('read')}'"))
    main.tool("Read", {"path": "certs/site.key"}, numbered(word("key file")))
    main.tool("Bash", {"command": "cat .env.local"}, f"C={word('cat')}\n")
    main.tool("Bash", {"command": "ls; cat .env"}, f"a.py\nlower_name={word('cat among others')}\n")
    main.tool("Bash", {"command": "cat .e*"}, f"[*]\nN={word('glob')}\nn = {word('spaced, under a glob')}\n")
    main.tool("Bash", {"command": "cat .env; make"}, f"o = {word('before a failure')}\nno rule", True)
    main.tool("Bash", {"command": f"cat > .env <<EOF\np = {word('here-document')}\nEOF"})
    main.tool("Bash", {"command": "git diff"}, f"+++ b/.env\n@@ -1 +1 @@\n+q = {word('spaced, in a diff')}")
    main.tool("Bash", {"command": "cat /run/secrets/*"}, word("mounted"))
    main.tool("Bash", {"command": "cut -d= -f2 .env"}, word("values only"))
    main.tool("Bash", {"command": f"echo D={word('appended')} >> .env"})
    main.tool("Bash", {"command": "git diff"}, f"+++ b/.env\n@@ -1 +1 @@\n+E={word('diff')}")
    main.tool("Bash", {"command": "git diff"}, f"--- a/.env\n+++ /dev/null\n-E={word('deleted')}")
    main.tool("Bash", {"command": "git diff"}, f"+++ b/secrets.yml\n+db: {word('diff of YAML')}")
    main.tool("Bash", {"command": "ls; cat secrets.yml"}, f"a.py\ndb: {word('YAML among others')}")
    main.tool("Bash", {"command": "source .env && echo $DB_PASSWORD"}, word("echo"))
    main.tool("Bash", {"command": "printenv API_KEY"}, word("printenv"))
    main.tool("Bash", {"command": "kubectl get secret a -o jsonpath={.data.b} | base64 -d"}, word("kubectl"))
    main.tool("Bash", {"command": f"sed -i 's/^A=.*/A={word('sed')}/' .env"})
    main.tool("Bash", {"command": f"printf 'A={word('printf')}\\nB=1\\n' > .env"})
    main.tool("Bash", {"command": f"echo {word('echo to a file')} > db.secret"})
    main.tool("Bash", {"command": "rg --heading F"}, f".env\n3:F={word('under a heading')}")
    main.tool("Grep", {"pattern": "F"}, f"C:\\my app\\.env:3:F={word('grep on Windows')}")
    main.tool("mcp__web__get", {"headers": [["X-Api-Key", word("pair")]]}, "ok")
    main.tool("Grep", {"pattern": "F"}, f"config/.env:3:F={word('grep')}")
    main.tool("Write", {"path": "prod.env", "content": f"G={word('written')}\n"}, "Wrote 9 bytes")
    edit = {"path": ".env", "old_string": f"H={word('old')}", "new_string": f"H={word('new')}"}
    main.tool("Edit", edit, "Replaced 1 occurrence")
    main.tool("Bash", {"command": "make"}, "." * 90_000 + f"\n{key('moved result')}", moved=True)
    main.tool("Bash", {"command": "cat .env"}, "\n" * 90_000 + f"I={word('moved .env')}", moved=True)
    main.tool(
        "mcp__db__query",
        {key("a key"): 1, "auth": {"password": word("argument")}},
        "ok",
        think=key("thought"),
    )
    main.step()
    task = main.start_task("cat .env; sleep 9")
    main.task_output(task, f"J={word('task output')}\n{key('task key')}")
    main.end_task(task)
    child = main.spawn("agent-0", f"Check {key('delegation')}")
    built.agent("agent-0").turn("Check", key("subagent's reply"))
    main.end_subagent(child)
    main.end_step()
    main.step()
    pieces = key("reply in pieces")
    for start in range(0, len(pieces), 5):
        main.say(pieces[start : start + 5])
        main.think("hm")
    main.end_turn()
    main.shell("cat .env", f"K={word('shell command')}")
    main.enter_plan()
    main.plan_revision(f"# Plan\n\nUse {key('plan')}")
    main.turn(f"undo {key('undone')}")
    main.undo()
    backup = f"L={word('backup')}\n"
    main.file("file-history/abc@v1", backup)
    entry = {"key": "file-history/abc@v1", "version": 1, "contentHash": sha256(backup.encode()).hexdigest()}
    main.add("file_history.tracked", turnId=0, path=".env", entry=entry)
    main.log("llm request failed", "WARN", errorMessage=f"bad key {key('log')}")
    main.add("future.record", anything=[key("unknown record")])
    main.turn("All of them?", " ".join(value for place, value in plants.by_place.items()))
    built.file("agents/main/wire.jsonl.bak", f'{{"type":"x","text":"{key("bak")}"}}\n')
    built.file("attachments/blob.bin", b"\0\xff" + key("binary").encode())
    built.save()
    with built.wire().open("a") as journal:
        journal.write(f'{{"type":"context.append_loop_event","output":"M={word("torn line")}')
    return built.directory, plants


@pytest.mark.parametrize("generation", [1, 3, 4])
def test_no_planted_secret_appears_in_any_format(home, exported, generation):
    session, plants = planted(home, generation)
    for suffix in SUFFIXES:
        _, text, report = exported(session, suffix)
        assert plants.found_in(text) == [], suffix
        assert "All of them?" in text
        assert {"provider_key", "secret_file", "user_name", "assignment"} <= set(report["masked"])


def test_the_plants_are_there_to_be_found(home, exported):
    session, plants = planted(home, 4)
    _, text, report = exported(session, "zip", "--keep-secrets", "--images")
    assert plants.found_in(text) == list(plants.by_place)
    assert report["masked"] == {}


def test_a_zip_says_that_it_has_no_backups(home, exported):
    _, text, report = exported(planted(home, 4)[0], "zip")
    assert "file-history/abc@v1\n" not in text
    assert "File backups are left out" in " ".join(report["remarks"])


def test_masking_adds_no_problem_to_the_zip(home, exported):
    session, _ = planted(home, 4)
    before, after = (
        [(each["code"], each["line"]) for each in run_json("check", place)]
        for place in (session, exported(session, "zip")[0])
    )
    assert after == before


def test_a_password_that_is_a_word_of_the_format_leaves_the_journal_readable(built, exported):
    built.main.turn("PASSWORD=completed and TOKEN=content")
    path, text, _ = exported(built.save(), "zip")
    assert "PASSWORD=completed" not in text
    assert [item["state"] for item in run_json("show", path)["items"] if item["kind"] == "turn"] == [
        "completed"
    ]


@pytest.mark.parametrize("suffix", ["html", "md", "zip"])
def test_images_stay_out_unless_asked_for(built, exported, suffix):
    png = tide_chart()
    encoded = base64.b64encode(png).decode()
    urls = [f"data:image/png;base64,{encoded}", built.image(png)]
    built.main.prompt([{"type": "image_url", "imageUrl": {"url": url}} for url in urls])
    session = built.save()
    _, text, report = exported(session, suffix)
    assert encoded[:40] not in text
    assert "IHDR" not in text
    assert "Images are left out" in " ".join(report["remarks"])
    assert encoded in exported(session, suffix, "--images")[1]


@pytest.mark.parametrize(
    ("command", "is_masked"),
    [
        ("cd app; sudo cat tls/a.key 2>/dev/null || echo none", True),
        ("grep '^A' .env | cut -d= -f2", True),
        ('grep -rn "item.key" src', False),
        ("source .env && pytest", False),
        ("cat .env.example", False),
        ('echo "$TOKEN" | docker login --password-stdin', False),
        ("echo $HOME", False),
    ],
)
def test_a_whole_output_is_secret_only_if_the_command_prints_nothing_else(
    built, exported, command, is_masked
):
    built.main.turn("Look", tools=[("Bash", {"command": command}, "plain words")])
    assert ("plain words" not in exported(built.save(), "md")[1]) == is_masked


def is_masked_in_output(built, exported, command, line, value):
    built.main.turn("Look", tools=[("Bash", {"command": command}, f"a.py\n{line}\ndone\n")])
    return value not in exported(built.save(), "md")[1]


@pytest.mark.parametrize(
    ("command", "is_masked"),
    [
        ("cat .e*", True),
        ("cat app/.en?", True),
        ("head -n 50 .[a-f]*", True),
        ("cat .{env,gitignore}", True),
        ("grep -h animal .e*", True),
        ("cat ~/.aws/*", True),
        ("cat config/secrets.*", True),
        ("ls; cat .env", True),
        ("cat .env settings.py", True),
        ("cat secrets.toml settings.py", True),
        ("cat *", False),
        ("cat *.json s* .git*ore .eslint*", False),
        ("cat .env.example*", False),
        ("grep '.*' settings.py", False),
        ("grep -n .env settings.py", False),
        ("grep -A 3 process.env app.js", False),
        ("source .env && cat settings.py", False),
    ],
)
def test_a_setting_is_secret_if_the_command_may_print_a_secret_file(built, exported, command, is_masked):
    assert is_masked_in_output(built, exported, command, "animal = aardvark", "aardvark") == is_masked


@pytest.mark.parametrize(
    ("line", "is_masked"),
    [
        ("animal = aardvark  # for now", True),
        ('     3\tanimal = "an aardvark"', True),
        ("export zoo.animal =aardvark\r", True),
        ("animal = an old aardvark", True),
        ("animal = aardvark(legs)", False),
        ("animal = zoo.aardvark", False),
        ("animal = aardvark + 1", False),
        ("animal = await aardvark", False),
        ("    animal = aardvark", False),
        ("animal == aardvark", False),
        ("modified: aardvark", False),
    ],
)
def test_a_line_of_an_env_file_is_told_from_the_code_beside_it(built, exported, line, is_masked):
    assert is_masked_in_output(built, exported, "cat .env zoo.py", line, "aardvark") == is_masked


def test_files_whose_names_get_one_mask_are_both_kept(home, exported):
    built = SessionBuilder(home, cwd="C:\\Users\\Ana Lopez\\shop")
    built.main.turn("Look")
    built.file("attachments/ana-lopez.txt", "aardvark")
    built.file("attachments/ana lopez.txt", "bison")
    text = exported(built.save(), "zip")[1]
    assert [word in text for word in ("aardvark", "bison", "lopez")] == [True, True, False]


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_a_page_does_not_name_the_temporary_folder(home, exported, tmp_path, monkeypatch, suffix):
    (folder := tmp_path / "o'mlopez").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    text = exported(planted(home, 4)[0], suffix)[1]
    assert "open it with kimi-vis agents/main/wire.jsonl.bak" in text
    assert "mlopez" not in text


@pytest.mark.parametrize("event", ["tool.call", "tool.result"])
def test_a_read_of_a_secret_file_is_followed_through_a_damaged_line(built, exported, event):
    built.main.turn("Look", "It is aardvark.", [("Read", {"path": ".env"}, numbered("ANIMAL=aardvark"))])
    built.save()
    lines = built.wire().read_text("utf-8").splitlines()
    built.wire().write_text(
        "".join(f"{line[:-9] if event in line else line}\n" for line in lines), "utf-8", newline=""
    )
    assert "aardvark" not in exported(built.directory, "zip")[1]


def test_a_secret_is_masked_when_another_record_lies_between_its_parts(built, exported):
    secret = Plants().key("reply")
    pieces = [secret[start : start + 5] for start in range(0, len(secret), 5)]
    built.main.prompt("Go")
    built.main.step()
    built.main.think("hm")
    for piece in pieces:
        built.main.say(piece)
        built.main.add("permission.set_mode", mode="manual")
    built.main.end_turn()
    text = exported(built.save(), "zip")[1]
    assert [piece for piece in pieces if piece in text] == []


def test_a_word_from_a_secret_file_is_masked_only_beside_its_name(built, exported):
    settings = "APP_NAME=requests\nQUEUE=order_events\n"
    built.main.turn("Look", "import requests, order_events", [("Bash", {"command": "cat .env"}, settings)])
    text = exported(built.save(), "zip")[1]
    assert "import requests, order_events" in text
    assert ("APP_NAME=[masked" in text, "=requests" in text, "=order_events" in text) == (True, False, False)


def test_hashes_that_a_command_or_a_lock_file_prints_stay(built, exported):
    commit, locked, key = (sha256(each).hexdigest() for each in (b"a", b"b", b"c"))
    tools = [
        ("Bash", {"command": "git rev-parse HEAD"}, f"{commit}\n"),
        ("Read", {"path": "mix.lock"}, numbered(f'{{:hex, :plug, "{locked}"}}')),
        ("Bash", {"command": "openssl rand -hex 32"}, f"{key}\n"),
    ]
    built.main.turn("Look", tools=tools)
    text = exported(built.save(), "zip")[1]
    assert [each in text for each in (commit, locked, key)] == [True, True, False]


@pytest.mark.parametrize("has_backup", [False, True])
@pytest.mark.parametrize(
    ("path", "content", "is_kept"),
    [(".env", "PIN=4711\n", False), ("db.py", "password = 'hunter2'\n", False), ("a.py", "a = 1\n", True)],
)
def test_the_hash_and_size_of_a_masked_file_are_replaced(built, exported, path, content, is_kept, has_backup):
    digest = sha256(content.encode()).hexdigest()
    built.main.turn("TOKEN=hunter3", tools=[("Write", {"path": path, "content": content}, "Wrote it")])
    entry = {"key": "file-history/abc@v2", "contentHash": digest, "size": len(content)}
    built.main.add("file_history.checkpoint", turnId=0, phase="end", entries={path: entry})
    if has_backup:
        built.main.file(entry["key"], content)
    text = exported(built.save(), "zip")[1]
    assert (digest in text, f'"size":{len(content)}}}' in text) == (is_kept, is_kept)


def test_review_lists_the_doubtful_and_the_masked_and_writes_nothing(built, tmp_path):
    built.main.turn("use PASSWORD=swordfish now", "I tried swordfish in /tmp/k3j2h1x9zq")
    session = built.save()
    findings = run_json("export", session, "--review", "-o", tmp_path / "a.md")["findings"]
    assert [(each["masked"], each["value"]) for each in findings if each["kind"] != "user_name"] == [
        (False, "swordfish"),
        (False, "k3j2h1x9zq"),
        (True, "swordfish"),
    ]
    assert "[ ] keep  I tried «swordfish» in /tmp/k3j2h1x9zq" in run("export", session, "--review").stdout
    assert not (tmp_path / "a.md").exists()


def test_mask_and_keep_change_what_is_masked_and_warn_if_they_change_nothing(built, exported, tmp_path):
    built.main.turn(
        "AcmeCorp 北京", tools=[("mcp__db__open", {"password": "hunter2", "token": "hunter3"}, "ok")]
    )
    session = built.save()
    _, text, report = exported(session, "zip", "--mask", "Acme", "--mask", "北京", "--keep", "hunter2")
    assert [word in text for word in ("Acme", "北京", "hunter2", "hunter3")] == [False, False, True, False]
    assert report["masked"]["chosen"] == 2
    warnings = run("export", session, "-o", tmp_path / "a.md", "--mask", "acme", "--keep", "hunter").stderr
    assert ("--mask acme: not found" in warnings, "--keep hunter: no masked" in warnings) == (True, True)
