import random

import pytest

from transcript.shell.checks import check_kind
from transcript.shell.model import Unresolved
from transcript.shell.outcomes import check_result, commands_that_worked
from transcript.shell.parse import parse
from transcript.shell.proofs import is_inline_script, proofs_of, what_it_proves
from transcript.shell.reads import _only_looks, could_write, files_read, only_looks, plainly_looks, waits
from transcript.shell.risks import risks_of
from transcript.shell.writes import discards_of, writes_of


class Project:
    def is_outside(self, path):
        return path.startswith(("/", "~", ".."))

    def was_made(self, path):
        return path == "mine"


def outcome(command, output="", status=0):
    result = check_result(parse(command), status, lambda: output)
    return result and result.outcome


def written(command):
    writes = (each for one in parse(command).commands for each in writes_of(one))
    return " ".join(each.path for each in writes if not isinstance(each.path, Unresolved))


def test_wrappers_quotes_and_folders_are_resolved():
    script = parse("""cd a && (cd b; ls) && sudo -u x env A=1 timeout 5 bash -lc 'git -C c rm "d é"'""")
    last = script.commands[-1]
    assert (last.words, last.cwd) == (("git", "rm", "d é"), "a/c")
    assert last.wrappers == ("sudo", "env", "timeout")


def test_a_background_command_does_not_move_the_shell():
    assert written("cd server && npm start & rm a.txt") == "a.txt"


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        (
            "test",
            "uv run --with x pytest;python3.12 -m pytest;npx --yes jest;pnpm -F a test;npm run test:unit",
        ),
        (
            "test",
            "./gradlew :app:test;mvn -q verify;python manage.py test;bash a/run_tests.sh;make -C a check",
        ),
        (
            "test",
            "cargo +nightly nextest run;bundle exec rspec;.venv/bin/pytest;dotnet test;yarn jest;bun test",
        ),
        ("test", "docker compose -f a.yml exec -T web pytest;docker run --rm -v a:/a img sh -c 'go test .'"),
        ("test", "kubectl exec a -- pytest;uv --directory a run --env-file e pytest;pnpm -F a exec vitest"),
        (
            "test",
            "time (cd a && pytest);$PYTHON -m pytest;nyc mocha;xcodebuild test;python test_create_user.py",
        ),
        ("types", "ty check;deno check a.ts"),
        (None, "docker run -d img npm test;docker run img test -f a;python build_index.py;python analyze.py"),
        (None, "tsc -v;tox -l;go test -list .;./gradlew dependencies --configuration testRuntime"),
        ("build", "make -j 4;go build ./...;npm run build;cmake --build b;cargo check"),
        ("lint", "ruff check .;black --check .;cargo clippy;go vet;npx eslint .;cargo fmt --check"),
        ("types", "mypy .;npx tsc --noEmit;npm run type-check"),
        (
            None,
            "test -f a;pytest --version;make -n test;npm ci;npm install jest;pip install pytest;make clean",
        ),
        (
            None,
            "echo pytest;cat test_a.py;python -c 'import test';ruff format .;command -v pytest",
        ),
        (None, "python latest.py;pytest --collect-only;go run .;python gen_test_data.py;ls tests"),
    ],
)
def test_checks_are_told_from_other_commands(kind, commands):
    kinds = {text: check_kind(parse(text).commands[-1]) for text in commands.split(";")}
    assert kinds == dict.fromkeys(kinds, kind)


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("cd a && pytest 2>&1", 0, "passed"),
        ("pytest && echo ok", 0, "passed"),
        ("set -euo pipefail\npytest | tail\necho ok", 0, "passed"),
        ("pytest || exit 1; echo ok", 0, "passed"),
        ("pytest || exit $?; echo ok", 0, "passed"),
        ("(cd a; pytest) > log", 0, "passed"),
        ("set -o pipefail; pytest | tail", 1, "failed"),
        ("ruff check . && pytest", 1, "failed"),
        ("cd a && pytest 2>&1 | tail", 0, "unknown"),
        ("pytest && echo ok || echo bad", 0, "unknown"),
        ("true || pytest", 0, "unknown"),
        ("pytest &", 0, "unknown"),
        ("! pytest", 0, "unknown"),
        ("if pytest; then echo a; fi", 0, "unknown"),
        ("echo $(pytest)", 0, "unknown"),
        ("for a in b c; do pytest $a; done", 0, "unknown"),
        ("bash -c 'pytest | tail'", 0, "unknown"),
        ("pytest | grep FAILED", 1, "unknown"),
        ("pip install a && pytest", 1, "unknown"),
        ("pytest", None, "unknown"),
    ],
)
def test_the_exit_status_counts_only_where_it_is_the_checks_own(command, status, expected):
    assert outcome(command, status=status) == expected


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        ("failed", "\x1b[31m=== 1 failed, 3 passed in 1s ===\x1b[0m"),
        ("failed", "3 passed, 1 error in 0.2s"),
        ("failed", "Test Suites: 1 failed, 1 passed, 2 total\nTests:       3 passed, 3 total"),
        ("failed", "  3 passing (5ms)\n  1 failing"),
        ("failed", "4 examples, 1 failure"),
        ("failed", "[ERROR] Tests run: 4, Failures: 0, Errors: 2, Skipped: 0"),
        ("failed", "ok  \ta\t0.1s\nFAIL\tb [build failed]"),
        ("failed", "ℹ pass 2\nℹ fail 1"),
        ("failed", "3 passed in 1s\nmake: *** [lint] Error 1"),
        ("failed", "Passed: 3, Failed: 2"),
        ("failed", "make: *** [lint] Error 1\n3 passed in 1s"),
        ("failed", "3 passed in 1s\n  lint: FAIL code 1\n  evaluation failed :( (2s)"),
        (
            "failed",
            'Jest: "global" coverage threshold for lines (90%) not met: 80%\nTests: 3 passed, 3 total',
        ),
        ("failed", "packages/a test:  Tests  1 failed | 2 passed (3)"),
        ("failed", "00:02 +4 -1: Some tests failed."),
        ("failed", "[  PASSED  ] 3 tests.\n[  FAILED  ] 1 test, listed below:"),
        ("failed", "\t Executed 5 tests, with 1 failure (0 unexpected) in 0.1 seconds"),
        ("failed", "Test summary: total: 5, failed: 1, succeeded: 4"),
        ("failed", "  1 failed\n  3 passed (4s)"),
        ("passed", "1 failed attempt, retrying\na.c:3:1: error: as expected\n=== 3 passed in 1s ==="),
        ("passed", "not ok 2 - a # TODO\n# pass 2\n# fail 0"),
        ("passed", "1 doctest, 3 tests, 0 failures"),
        ("passed", "3 passed, 1 xfailed, 2 warnings in 1s"),
        ("passed", "12 passed, 0 failed"),
        ("passed", "Ran 3 tests in 0.1s\n\nOK"),
        ("passed", "4 examples, 0 failures"),
        ("passed", " Test Files  1 passed (1)\n      Tests  3 passed (3)"),
        ("unknown", "OK"),
        ("unknown", "no tests ran in 0.1s"),
        ("unknown", "test_a.py::test_failed_login PASSED"),
        ("unknown", "All checks passed!"),
    ],
)
def test_behind_a_pipe_the_summary_tells(expected, output):
    assert outcome("make test | tail", output) == expected


def test_a_part_of_the_output_proves_no_pass():
    assert outcome("cargo test | head", "test result: ok. 3 passed; 0 failed") == "unknown"
    assert outcome("pytest | grep passed", "3 passed in 1s") == "passed"
    assert outcome("mypy . | tail; pytest", "3 passed in 1s") == "unknown"
    assert outcome("pytest a | tail; pytest b | tail", "3 passed in 1s") == "unknown"


def test_the_last_run_of_a_check_decides():
    twice = "pytest | tail -1; sed -i s/a/b/ a.py; pytest | tail -1"
    assert outcome(twice, "1 failed in 1s\n3 passed in 1s") == "passed"
    assert outcome(twice, "3 passed in 1s\n1 failed in 1s") == "failed"
    assert outcome("for a in b c; do pytest $a; done", "ERROR b.py\n3 passed in 1s") == "failed"


def test_a_printed_status_tells():
    assert outcome('tsc | tail; echo "exit: ${PIPESTATUS[0]}"', "exit: 2\n") == "failed"
    assert outcome('tsc; echo "exit: $?"', "exit: 2\n") == "failed"
    assert outcome('tsc; echo "exit: $?"', "exit: 0\n") == "passed"
    assert outcome('tsc | tail; echo "exit: $?"', "exit: 0\n") == "unknown"


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd a && echo x > b 2>> ../c", "a/b c"),
        ("ls &> a; ls >&2 2>/dev/null", "a"),
        ("cat <<'E' | tee -a a && touch b\nrm c > d\nE\nrm e", "a b e"),
        ("sed -i.bak -e s/a/b/ a b; sed -Ei '' s/a/b/ c; sed -n p d; perl -pi -e s/a/b/ e", "a b c e"),
        ("cp a.py b.py lib; mv c.py old/; git mv d e", "lib/a.py lib/b.py c.py old/c.py d e"),
        ("git restore a; git restore --staged b; git checkout HEAD -- c; git checkout main", "a c"),
        ("git rm -n a; git rm --cached b; git -C c rm d", "c/d"),
        ('F=a; rm "$F.py" $G *.pyc; ls | xargs rm; cd $H; rm b', "a.py"),
        ("{ ls; } > a; echo '> b'; [[ c > d ]]; echo $((1<<2)) # > e", "a"),
        ("cat > a <<E\n  E\nrm b\nE\ncat > c <<'F'\nrm d", "a c"),
        ("docker exec c rm /a > b; docker exec c sh -c 'echo > /d'", "b"),
        ("git checkout release/1.x; D=$PWD; cd a; rm $D/b", ""),
        ("echo 一 > 文\\ 件.txt\r\n", "文 件.txt"),
    ],
)
def test_writes(command, paths):
    assert written(command) == paths


def test_what_failed_or_was_skipped_wrote_nothing():
    def worked(command):
        script = parse(command)
        commands = commands_that_worked(script, 1, check_result(script, 1, lambda: "1 failed"))
        return [each.path for one in commands for each in writes_of(one)]

    assert worked("rm a") == []
    assert worked("touch a && pytest > log && rm b") == ["a", "log"]


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        (
            "force_push",
            "git push -uf o m;git -C a push o +m;git push --force-with-lease=a;bash -c 'git push -f'",
        ),
        ("reset_hard", "git reset -q --hard HEAD~1"),
        ("git_clean", "git clean -xdf"),
        ("discard_changes", "git checkout .;git restore ."),
        ("no_verify", "git commit -nm a;git push --no-verify"),
        ("remove_folder", "rm -r src;rm -fR a/b/;rm -rf *"),
        ("remove_outside", "rm ~/a.txt;cd .. && rm b;rm -rf $HOME/a"),
        ("sudo", "sudo -E apt install a;echo a | sudo tee b"),
        ("download_to_shell", 'curl a | sh;wget -O- a | bash -s b;sh -c "$(curl a)";bash <(curl a)'),
        ("drop_data", "psql -c 'DROP TABLE a';echo 'drop table a' | mysql;sqlite3 a <<E\nDROP TABLE b\nE"),
        ("drop_data", "docker compose down -v;docker exec db dropdb a;rake db:drop;psql -c 'DELETE FROM a'"),
        ("publish", "./mvnw clean deploy;pnpm -F a publish;docker buildx build --push ."),
        (None, "npm view publish;gradle publishToMavenLocal;curl a | python -mjson.tool;docker compose down"),
        (None, "sqlite3 :memory: 'drop table a';psql -c 'delete from a where b';docker exec c rm -rf /a"),
        ("publish", "npm publish;python -m twine upload a;docker push a;cargo publish"),
        (
            None,
            "git clean -nf;git push -n -f;npm publish --dry-run;rm -rf mine __pycache__ a.txt;git push o m",
        ),
        (
            None,
            "git commit -m '--no-verify';curl a | python -m json.tool;grep 'DROP TABLE' a;echo sudo rm -rf /",
        ),
    ],
)
def test_risks(kind, commands):
    kinds = {text: risks_of(parse(text), Project()) for text in commands.split(";")}
    assert kinds == {text: [kind] if kind else [] for text in kinds}


def test_discards():
    found = [
        each for one in parse("git reset --hard; cd a; git clean -f").commands for each in discards_of(one)
    ]
    assert [(each.path, each.untracked) for each in found] == [(":/", False), ("a", True)]


def test_looking_reading_and_waiting():
    assert only_looks("cd a && git -C b diff | grep -n '>' 2>/dev/null; find . | xargs wc -l")
    for text in (
        "ls > a",
        "find . -delete",
        "echo $(make)",
        "sed -i p a",
        "sort -o a b",
        "python a.py",
        "docker exec c sh -c 'echo > a'",
        "ls 'a",
    ):
        assert could_write(text), text
    assert not could_write(commit := "git add . && git commit -m a")
    assert not only_looks(commit)
    assert not only_looks("echo fatal; exit 7")
    commands = parse("cd a; grep -A 2 key .env; head -n 3 b < c").commands
    assert [path for each in commands for path in files_read(each)] == ["a/.env", "a/b", "a/c"]
    assert waits("ls && sleep 1")
    assert not waits("echo '; sleep 1'")


def test_the_quick_test_passes_over_only_what_looks():
    assert plainly_looks("cd a && grep -rn 'x > y' src 2>/dev/null | head -5")
    pieces = ["ls", "cat a", "git diff", "rm a", "pytest", "&&", "|", ";", "> a", "'", '"', "$(", "'a'", "\n"]
    rng = random.Random(2)
    texts = {" ".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(20_000)}
    passed_over = list(filter(plainly_looks, texts))
    assert len(passed_over) > 200
    assert [text for text in passed_over if not all(map(_only_looks, parse(text).commands))] == []


def test_a_wider_run_proves_a_failed_test():
    needed = set(proofs_of("python -m pytest -q tests/a.py"))
    assert needed & set(what_it_proves("ruff check . && timeout 9 pytest -v"))
    assert not needed & set(what_it_proves("pytest | tail; cd b && pytest"))
    assert is_inline_script("python3 - <<E\nprint(1)\nE")


@pytest.mark.parametrize(
    "unit", ["(", "$(", "a|", "a&&", "<<a ", "cat <<a\na\n", "eval ", "env ", "{\U00020000", "a=("]
)
@pytest.mark.parametrize("times", [900, 100_000])
def test_huge_and_deep_scripts_are_survived(unit, times):
    assert outcome(f"{unit * times} pytest | tail") in (None, "unknown")


def test_a_script_past_the_limits_may_write_but_a_long_heredoc_is_understood():
    assert could_write("( " * 500 + "ls" + " )" * 500)
    assert written("cat > a <<E\n" + "(|\n" * 100_000 + "E") == "a"


def test_random_scripts_never_raise():
    pieces = "pytest rm -rf git push cd sed -i find mv bash -c eval xargs if then fi for do done"
    pieces += " a=1 $a ' \" ` $( ( )"
    pieces += " { } | && || ; & > < <<E <<< E 2>&1 \\ é \n \0 \ud800 ''"
    rng = random.Random(1)
    for _ in range(1500):
        script = parse(text := " ".join(rng.choices(pieces.split(" "), k=rng.randint(1, 12))))
        check = check_result(script, 1, str)
        assert not check or check.outcome != "passed"
        risks_of(script, Project())
        changes = [each for one in commands_that_worked(script, 1, check) for each in writes_of(one)]
        assert could_write(text) or not changes
