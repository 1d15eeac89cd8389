"""The panel that holds a page's questions. A field is made when it is first shown, since that takes time."""

from collections.abc import Sequence

from textual.containers import VerticalGroup
from textual.content import Content
from textual.reactive import reactive

from tfwizard.decide.resolve.resolver import Resolution, ValueOrigin
from tfwizard.findings import Finding
from tfwizard.tui import pages, show
from tfwizard.tui.field import Field
from tfwizard.tui.pages import ENV, PAGES, QUESTIONS


class Form(VerticalGroup):
    """The questions of a page. It is not a Panel, whose style follows the focus and would restyle every field."""

    auto_links = reactive(False)

    def __init__(self) -> None:
        self.hint = show.Actions(id="hint")
        super().__init__(self.hint, id="form")
        self.fields: dict[str, Field] = {}
        #: The pages on which the less common answers are shown.
        self.expanded: set[str] = set()
        #: The answer that the user came for, which is shown even if it is a less common one.
        self.sought = ""

    @property
    def shown(self) -> list[Field]:
        return [field for field in self.children if isinstance(field, Field) and field.display]

    @property
    def focused_field(self) -> Field | None:
        return next((field for field in self.shown if field.control is self.screen.focused), None)

    async def show(self, page: str, resolution: Resolution, findings: Sequence[Finding], hint: Content) -> None:
        urgent = {pages.question_of(found.key): found for found in reversed(findings) if found.severity != "info"}
        applying = [key for key in PAGES[page] if pages.applies(key, resolution)]
        in_use = [field.key for field in self.shown if field.problem or field is self.focused_field]
        usual = [key for key in applying if not pages.is_tucked_away(key, resolution)]
        wanted = [key for key in applying if page in self.expanded or key in (*usual, *urgent, *in_use, self.sought)]
        for key, field in self.fields.items():
            field.display = key in wanted
            if not field.display:
                field.problem = ""
        await self._add([key for key in wanted if key not in self.fields])
        for key in wanted:
            origin = resolution.origins.get(key) or ValueOrigin("default", QUESTIONS[ENV].when_empty)
            self.fields[key].show(pages.value_of(key, resolution), origin.reason, origin.options, urgent.get(key))
        self.hint.update(hint)
        self.hint.display = bool(hint)
        self.border_title = show.text(page)
        self.border_subtitle = self._more([key for key in applying if key not in wanted], usual != applying)

    def wait(self, page: str) -> None:
        """Show a page whose questions depend on facts that are not in yet."""
        for field in self.shown:
            field.display = False
        self.hint.update(show.text("… Looking at this machine", show.MUTED))
        self.hint.display = True
        self.border_title = show.text(page)
        self.border_subtitle = ""

    async def _add(self, keys: Sequence[str]) -> None:
        order = list(QUESTIONS)
        mounting = []
        for key in keys:
            later = (self.fields[other] for other in order[order.index(key) :] if other in self.fields)
            follower = next(later, self.hint)
            self.fields[key] = Field(key)
            mounting.append(self.mount(self.fields[key], before=follower))
        for mounted in mounting:
            await mounted

    def _more(self, hidden: Sequence[str], has_rare: bool) -> Content:
        if not has_rare:
            return Content()
        titles = [QUESTIONS[key].title for key in hidden]
        listed = ", ".join(titles) if len(titles) <= 3 else f"{', '.join(titles[:2])} and {len(titles) - 2} others"
        label = Content.assemble(("f3", "bold $primary"), " ", f"More: {listed}" if hidden else "Fewer")
        return show.clickable(label, "screen.more")
