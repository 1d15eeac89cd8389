"""The line of keys at the bottom."""

from textual import widgets
from textual.screen import Screen


class Footer(widgets.Footer):
    """Textual's is made anew at every change of focus, which takes longer than all else that the key does."""

    _listed: tuple[object, ...] = ()

    def bindings_changed(self, screen: Screen[object]) -> None:
        bindings = screen.active_bindings.values()
        listed = tuple((active.binding, active.enabled) for active in bindings if active.binding.show)
        # It draws nothing while the terminal is in the background.
        if listed != self._listed:
            self._listed = listed if screen.app.app_focus else ()
            super().bindings_changed(screen)
