"""Made-up sessions of a chosen size and shape."""

from vis.demo.builder.session import Journal, SessionBuilder, numbered

_CODE = "    total = sum(line.price * line.count for line in order.lines)  # before discounts\n"
_CHINESE = "    合计 = 求和(每行的单价乘以数量)  # 折扣之前，含税。注文の合計、주문 합계\n"
_TURNS_PER_SUBAGENT = 18
_TURNS_PER_UNDO = 20
_TURNS_PER_CLEAR = 170


def work(journal: Journal, prompt: str = "", line: str = _CODE) -> None:
    """An ordinary turn: six steps and about 35 kB."""
    path = f"shop/module_{journal.turn_id % 40}.py"
    journal.prompt(prompt or f"{journal.turn_id} {line.strip()}")
    for _ in range(3):
        journal.tool("Read", {"path": path}, numbered(line * 90), think=line * 2)
    journal.tool("Edit", {"path": path, "old_string": line, "new_string": line * 2}, "Replaced 1 occurrence")
    journal.tool("Bash", {"command": "pytest -q"}, line * 8, error=journal.turn_id % 7 == 0)
    journal.step()
    journal.reply(line * 3)
    journal.end_turn()


def delegate(session: SessionBuilder) -> None:
    name = f"agent-{len(session.journals) - 1}"
    session.main.prompt(f"Have {name} review the change")
    child = session.main.spawn(name, "Review the change")
    session.agent(name).turn("Review the change", tools=[("Read", {"path": "a.py"}, numbered(_CODE * 20))])
    session.main.end_subagent(child)
    session.main.end_turn()


def ordinary(session: SessionBuilder, megabytes: float, line: str = _CODE, *, clears: bool = True) -> None:
    main, turns = session.main, 0
    while not turns or session.wire().stat().st_size < megabytes * 2**20:
        turns, saved = turns + 1, main.line
        if turns % _TURNS_PER_UNDO == 0:
            main.undo()
        if turns % _TURNS_PER_SUBAGENT == 0:
            delegate(session)
        if clears and turns % _TURNS_PER_CLEAR == 1 and turns > 1:
            main.clear()
        work(main, line=line)
        session.save()
        main.records[saved:] = [{}] * (main.line - saved)  # a gigabyte of them would not fit in memory


def cjk(session: SessionBuilder, megabytes: int) -> None:
    ordinary(session, megabytes, _CHINESE)


def never_cleared(session: SessionBuilder, megabytes: int) -> None:
    ordinary(session, megabytes, clears=False)


def long_turn(session: SessionBuilder, steps: int) -> None:
    session.main.turn("Read it all", tools=[("Read", {"path": f"{n}.py"}, _CODE * 20) for n in range(steps)])


def undos(session: SessionBuilder, count: int) -> None:
    for number in range(count):
        session.main.turn(f"Try {number}", tools=[("Write", {"path": "a.py", "content": _CODE}, "Written")])
        session.main.undo()
        session.main.turn(f"Keep {number}")


def two_tries(session: SessionBuilder, count: int) -> None:
    """Write the same turns on two branches, with every tenth result different."""
    for attempt in range(2):
        for number in range(count):
            output = _CODE if number % 10 else f"attempt {attempt}"
            session.main.turn(f"Task {number}", tools=[("Bash", {"command": "make"}, output)])
        if not attempt:
            session.main.undo(count)


def subagents(session: SessionBuilder, count: int) -> None:
    for _ in range(count):
        delegate(session)


def big_output(session: SessionBuilder, megabytes: int) -> None:
    output = f"$ make\n\ntop-of-output\n{_CODE * (megabytes * 2**20 // len(_CODE))}end-of-output"
    session.main.turn("Build it", tools=[("Bash", {"command": "make"}, output)])


def edits(session: SessionBuilder, count: int, turns: int = 100) -> dict[str, bytes]:
    """Edit one file of 5,000 lines, a different line each time. Return the working tree."""
    lines = [f"total_{number} = price_{number} * count  # before discounts\n" for number in range(5000)]
    session.work_on(files := {"shop.py": "".join(lines).encode()})
    changes = [
        (
            "Edit",
            {"path": "shop.py", "old_string": line, "new_string": line.replace("before", "after")},
            "Done",
        )
        for line in lines[:count]
    ]
    for turn in range(turns):
        session.main.turn(f"Change part {turn}", tools=changes[turn::turns])
    return files


def edits_in_one_turn(session: SessionBuilder, count: int) -> None:
    edits(session, count, turns=1)
