from tests.support import run_json
from vis.demo.play import staged_demo
from vis.disk.liveness import wall_clock


def test_the_demos_home_has_sessions_for_the_monitor_and_a_fork_to_compare():
    with staged_demo(wall_clock(), live=False) as (folder, _):
        home = ("--home", folder)
        listed = run_json("list", *home)
        assert sorted(each["state"] for each in listed) == ["closed"] * 3 + ["needs_you", "working"]
        fork = next(each for each in listed if each["forked_from"])
        assert run_json("compare", fork["forked_from"], fork["id"], *home)["shared_turns"] == 2
