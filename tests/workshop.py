"""A made-up session that works on a plain model of a directory, for the tests of file history."""

from contextlib import closing

from tests.support import open_session
from vis.demo.builder.session import SessionBuilder
from vis.session.file_history import changes_in, file_history


class Workshop:
    def __init__(self, home, files=None, *, generation=4, backups=True, **options):
        self.built = SessionBuilder(home, generation=generation, **options)
        self.main = self.built.main
        self.files = {
            path: each if isinstance(each, bytes) else each.encode() for path, each in (files or {}).items()
        }
        self.built.work_on(self.files, keeps_backups=backups)

    def read(self, path, agent=None, *, first=1, count=None):
        agent, data = agent or self.main, self.files.get(path)
        if data is None:
            return agent.tool("Read", {"path": path}, f'"{path}" does not exist.', error=True)
        text = data.decode("utf-8-sig")
        is_crlf = text.count("\r\n") == text.count("\n") == text.count("\r")
        text = text.replace("\r", "" if is_crlf else "\\r")
        lines = text.removesuffix("\n").split("\n") if text else []
        shown = [*enumerate(lines, 1)][first - 1 :][:count]
        mixed = "" if is_crlf or b"\r" not in data else " A carriage-return is shown as \\r."
        status = f"<system>Total lines in file: {len(lines)}.{mixed}</system>"
        output = "\n".join(f"{number}\t{line}" for number, line in shown)
        agent.step()
        call = agent.call("Read", {"path": path})
        if agent.generation == 1:
            agent.result(call, f"{output}\n{status}")
        else:
            agent.result(
                call,
                output,
                note=""
                if agent.generation == 4 and shown and len(shown) == len(lines) and not mixed
                else status,
            )
        agent.end_step()
        return call

    def edit(self, path, old, new, agent=None, *, times=1):
        args = {"path": path, "old_string": old, "new_string": new} | (
            {"replace_all": True} if times > 1 else {}
        )
        return (agent or self.main).tool("Edit", args, f"Replaced {times} occurrences in {path}")

    def write(self, path, content, agent=None, *, append=False):
        args = {"path": path, "content": content} | ({"mode": "append"} if append else {})
        return (agent or self.main).tool("Write", args, f"{'Appended' if append else 'Wrote'} some bytes")

    def shell(self, changes=None, agent=None):
        """`changes` has the new content of each file, or None to remove it."""
        agent = agent or self.main
        agent.step()
        call = agent.call("Bash", {"command": "make"})
        self.change(changes or {})
        agent.result(call, "done")
        agent.end_step()

    def change(self, changes):
        for path, content in changes.items():
            self.files.pop(path, None)
            if content is not None:
                self.files[path] = content if isinstance(content, bytes) else content.encode()

    def turn(self, prompt="Go on"):
        """For a `with` block."""
        self.main.prompt(prompt)
        return closing(_Ending(self.main))

    def subagent(self, agent_id="agent-0", **options):
        self.main.step()
        child = self.main.spawn(agent_id, "Help", **options)
        journal = self.built.agent(agent_id)
        journal.prompt("Help")
        return child, journal

    def race(self, path, swaps, winner):
        """Each of several agents edits the file from the same start, and one of the results stays."""
        self.main.step()
        members = self.main.spawn_swarm({f"agent-{n}": old for n, (old, _) in enumerate(swaps)}, "{{item}}")
        agents, start = [self.built.agent(each.id) for each in members], self.files[path]
        for agent in agents:
            agent.prompt("Edit it")
        calls = [
            agent.call("Edit", {"path": path, "old_string": old, "new_string": new})
            for agent, (old, new) in zip(agents, swaps, strict=True)
        ]
        for agent, call in zip(agents, calls, strict=True):
            agent.result(call, "Replaced 1 occurrence")
        self.files[path] = start.replace(*(each.encode() for each in swaps[winner]))
        for agent, member in zip(agents, members, strict=True):
            agent.end_turn()
            self.main.end_subagent(member, "Done")
        self.main.end_swarm(members)
        return calls

    def save(self):
        return self.built.save()

    def scene(self):
        self.session = open_session(self.save())
        self.session.load_all()
        return self.session.present("main")

    def history(self):
        return file_history(self.scene())

    def changes(self):
        scene = self.scene()
        return {each.path: each for each in changes_in(scene, [(0, scene.view.at)]).files}


class _Ending:
    def __init__(self, main):
        self.close = main.end_turn
