import pytest

from transcript.claims import claim_in

CLAIMS = """Done. All tests pass.
Fixed, and the suite is green.
**All 42 tests are now passing** with no failures.
The build succeeds; I did not touch the docs.
12/12 tests passed
Tests: 12 passed, 0 failed
It passes the full test suite.
The previously failing test now passes.
All tests pass, so you should be able to merge.
I didn't change the API, and all tests pass.
All tests pass, including the other two that I added.
Everything passes.
`pytest` passes.
已修复，测试全部通过。
所有测试均已通过，没有失败。
修改不大，单元测试都通过了
`go test ./...` passes.
| Tests | ✅ 42 passed |
Ran `pytest -q`: 42 passed in 0.3s.
All existing tests continue to pass.
All tests pass and I didn't touch the API.
All tests pass on Python 3.11/3.12, with Next.js too.
There were 3 failures, caused by a typo. All tests now pass.
The new test fails without the fix. All tests pass.
修复了 3 个失败的测试，现在所有测试都通过了。
已运行测试，全部通过 🎉
测试全部跑通了
构建成功。"""
NO_CLAIMS = """Not all tests pass yet.
The tests don't pass.
If the tests pass, I will commit.
Once you add the key, all tests pass.
The tests pass if you set the key.
I will make the tests pass.
The tests should pass now.
Do the tests pass?
No tests pass.
11 tests pass. 1 test still fails.
10 of 12 tests pass.
All tests pass except test_a.
All tests pass, except test_a.
The test passes a list to the function.
You said "all tests pass".
Before my change, all tests passed.
- [ ] tests pass
Run pytest to confirm that all tests pass.
I have not verified that the tests pass.
测试没有通过。
测试未全部通过
如果测试通过，我就提交。
测试通过后再提交。
测试通过了吗？
这个测试通过 mock 调用接口。
The unit tests pass; the e2e suite is failing.
The new tests pass, but the build is broken.
There were 3 failures before, too. The new tests pass now.
Tests: 40 passed, 2 errors
0 tests passed.
It seems the tests pass.
The test passes `user_id` to the handler.
The tests clean up after themselves.
The null check passes, and the loop starts.
Merging requires that all checks pass.
Run `make build clean`.
单元测试通过，集成测试失败。
理论上测试可以通过。
验收标准：所有测试通过。
测试数据导入成功。
健康检查通过。
接下来让测试通过。"""


@pytest.mark.parametrize("reply", CLAIMS.split("\n"))
def test_a_plain_statement_is_a_claim(reply):
    assert claim_in(reply)


@pytest.mark.parametrize(
    "reply",
    [
        *NO_CLAIMS.split("\n"),
        "```\nAll tests pass\n```",
        "Next steps:\n1. Tests pass",
        "tests " * 10**6 + "x",
    ],
    ids=lambda text: text[:40],
)
def test_a_denial_condition_or_plan_is_none(reply):
    assert claim_in(reply) is None


def test_a_claim_has_its_sentence_and_kind():
    assert claim_in("I edited a.py. The build is green. Bye.") == ("The build is green", "build")
