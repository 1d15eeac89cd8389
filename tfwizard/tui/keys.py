"""Keys take effect in the order in which they were typed, however fast they arrive."""

import asyncio
import time

from textual import events
from textual.app import App
from textual.dom import DOMNode

#: A key waits no longer than this for the one before, so that nothing can freeze the keyboard.
_PATIENCE_SECONDS = 2
#: A key's handler posts a message, whose handler may open a screen, which then moves the focus.
_ROUNDS = 3


class OrderedKeysApp(App[None]):
    """An application that hands out keys one at a time. Textual would not wait for the last one to move the focus."""

    def __init__(self) -> None:
        super().__init__()
        self._keys: asyncio.Queue[events.Event] = asyncio.Queue()

    def on_load(self) -> None:
        self.run_worker(self._hand_out(), group="keys")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "ctrl+j":
            # An Enter that was typed before the application took over the terminal arrives as a line feed.
            event = events.Key("enter", "\r")
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._keys.put_nowait(event)
        else:
            await super().on_event(event)

    async def _hand_out(self) -> None:
        while True:
            event = await self._keys.get()
            if self.screen_stack:
                await _drained(self.screen, time.monotonic() + _PATIENCE_SECONDS)
            # A screen holds a key back while what the key acts on is not there yet.
            while self.screen_stack and getattr(self.screen, "holds", lambda _: False)(event):
                await asyncio.sleep(0.005)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            self.call_later(super().on_event, event)
            await _drained(self, deadline)
            for _ in range(_ROUNDS):
                if not self.screen_stack:
                    break
                for node in (self.focused or self.screen).ancestors_with_self:
                    await _drained(node, deadline)


async def _drained(node: DOMNode, deadline: float) -> None:
    """Wait until a node has handled the messages that it holds now, or has been closed."""
    reached = asyncio.Event()
    is_posted = node.call_later(reached.set)
    while is_posted and not reached.is_set() and node.is_attached and time.monotonic() < deadline:
        await asyncio.sleep(0.001)
