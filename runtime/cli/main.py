"""gpnd-runtime."""

from importlib import import_module

import click

from ..allocator import own_the_process

_MODULES = {
    **{name: name for name in ("capture", "find", "info", "score", "serve", "watch")},
    **{name: f"machine.{name}" for name in ("bench", "cameras")},
}


class _Commands(click.Group):
    """Each is imported when it is asked for, so that `score` does not wait for the station."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name in [cmd_name] if cmd_name in _MODULES else _MODULES:  # all, to suggest one
            self.add_command(getattr(import_module(f".{_MODULES[name]}", __package__), name))
        return super().get_command(ctx, cmd_name)


@click.group(cls=_Commands)
@click.version_option(package_name="gpnd")
def main() -> None:
    """Judge images, camera frames or table rows with an exported model."""
    own_the_process()
