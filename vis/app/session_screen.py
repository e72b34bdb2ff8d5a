"""What the keys of the session screen do."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from vis.app.keys import COMMANDS, help_detail
from vis.app.panes import Panes
from vis.features.catalogue import TURNS
from vis.kit.panel import Ask, Choose, Focus, Open, Place, Reaction
from vis.render import figures
from vis.render.blocks import blocks_text
from vis.render.row import Span
from vis.render.sanitise import plain
from vis.widgets.dialogs import Choice, Prompt, Reading

if TYPE_CHECKING:
    from vis.features.problems.keys import ProblemKeys
    from vis.features.search.keys import SearchKeys


class SessionScreen(Panes):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "cycle(1)", priority=True),
        Binding("shift+tab", "cycle(-1)", priority=True),
        *(
            Binding(key, action, text, priority=True)
            for group in COMMANDS.values()
            for key, action, text in group
        ),
    ]

    @cached_property
    def search(self) -> "SearchKeys":
        from vis.features.search.keys import SearchKeys

        return SearchKeys(self)

    @cached_property
    def problems(self) -> "ProblemKeys":
        from vis.features.problems.keys import ProblemKeys

        return ProblemKeys(self)

    def problem_count(self) -> Span:
        is_loaded = self.session.loaded_count == len(self.session.agents)
        return self.problems.count() if "problems" in vars(self) or (self.is_painted and is_loaded) else ""

    def list_remark(self) -> str:
        return self.search.remark() if "search" in vars(self) else ""

    def go(self, place: Place, *, remember: bool = True) -> None:
        self.navigator.go(place, remember=remember)
        self.arrive()
        self.focus_pane(self.main.widget)

    def react(self, reaction: Reaction) -> None:
        if isinstance(reaction, Place):
            self.go(reaction)
        elif isinstance(reaction, Choose):
            options = reaction.options
            choice = Choice(reaction.title, [label for label, _ in options])
            self.app.show_screen(
                choice, lambda index: None if index is None else self.react(options[index][1]())
            )
        elif isinstance(reaction, Ask):
            prompt = Prompt(reaction.title, reaction.text)
            self.app.show_screen(
                prompt, lambda text: None if text is None else self.react(reaction.then(text))
            )
        elif isinstance(reaction, Open):
            self.app.open(reaction.spec)
        elif reaction is Focus.DETAIL:
            self.focus_pane(self.detail_pane)
        elif isinstance(reaction, str):
            self.app.tell(reaction)
        else:
            self.remake_rows(reaction)

    def take_view_key(self, pressed: str) -> bool:
        """Whether it was one of the view's own keys, which come before the screen's."""
        key = next((each for each in self.main.panel.keys if pressed in each.keys.split(",")), None)
        if key is None or not (self.focused is self.main.widget or key.in_footer):
            return False
        self.press_view_key(key.method)
        return True

    def press_view_key(self, method: str) -> None:
        if scene := self.main.scene:
            act = getattr(self.main.panel, method)
            self.main.guarded(lambda: self.react(act(scene, self.main.row)), None)

    def row_chosen(self) -> None:
        self.press_view_key("enter")

    def action_view(self, name: str) -> None:
        self.navigator.show_view(name)
        self.arrive()
        self.focus_pane(self.main.widget)

    def action_cycle(self, direction: int) -> None:
        panes = [
            self.main.widget,
            self.detail_pane,
            *([self.agents.widget] if len(self.session.agents) > 1 else []),
        ]
        index = next((index for index, pane in enumerate(panes) if pane is self.focused), 0)
        self.focus_pane(panes[(index + direction) % len(panes)])

    def action_agents(self) -> None:
        if len(self.session.agents) == 1:
            self.app.tell("This session has no subagents.")
        else:
            self.focus_pane(self.main.widget if self.focused is self.agents.widget else self.agents.widget)

    def action_back(self) -> None:
        if self.focused is not self.main.widget:
            self.focus_pane(self.main.widget)
        elif "search" in vars(self) and self.search.cancel():
            self.show_header()
        elif self.navigator.back():
            self.arrive()
        elif self.navigator.position.view != TURNS:
            self.action_view(TURNS)
        elif self.view.clear_filter():
            self.remake_rows()
        elif parent := self.session.parent(self.navigator.position.agent_id):
            self.navigator.show_agent(parent.id)
            self.arrive()

    def action_undo_point(self, direction: int) -> None:
        self._moved(self.navigator.step_undo(direction))

    def action_step(self, direction: int) -> None:
        self._moved(self.navigator.step_time(direction))

    def action_travel(self) -> None:
        self.navigator.travel_to_selection()
        self.arrive()

    def action_follow(self) -> None:
        self.navigator.follow()
        self.arrive()

    def action_search(self) -> None:
        self.search.ask()

    def action_hit(self, direction: int) -> None:
        self.search.step(direction)

    def action_problem(self, direction: int) -> None:
        self.problems.step(direction)

    def action_raw(self) -> None:
        self.shows_raw = not self.shows_raw
        self.show_detail()

    def action_pager(self) -> None:
        from vis.app.pager import page

        if detail := self.detail_pane.detail:
            page(self.app, blocks_text(detail.blocks))

    def action_copy(self) -> None:
        if detail := self.detail_pane.detail:
            text = blocks_text(detail.blocks) if detail.copy is None else plain(detail.copy)
            self.app.copy(text, f"Copied {figures.count(len(text), 'character')}.")

    def action_copy_command(self) -> None:
        command = plain(self.navigator.command())
        self.app.copy(command, f"Copied: {command}")

    def action_media(self) -> None:
        from vis.features.media.keys import offer_media

        offer_media(self)

    def action_help(self) -> None:
        self.app.show_screen(Reading(help_detail(self.navigator.position.view, self.view.keys)))

    def _moved(self, refusal: str | None) -> None:
        if refusal:
            self.app.tell(refusal)
        else:
            self.arrive()
